#pragma once

// A machine made up by the test. The linker sends the library's calls through machine.cpp (--wrap).

#include <belfry/time.hpp>
#include <string>
#include <string_view>

namespace belfry::test {

/// A temporary folder that stands for the root of the file system.
class FakeRoot {
 public:
  FakeRoot();
  FakeRoot(const FakeRoot&) = delete;
  ~FakeRoot();

  [[nodiscard]] const char* path() const { return path_.c_str(); }

  /// Writes `text` and a newline. `file` starts with a slash.
  void write(std::string_view file, std::string_view text) const;

 private:
  std::string path_;
};

/// For the rest of this process, the library opens files under `root` and may use so many CPUs.
void move_to_machine(const FakeRoot& root, unsigned cpus);

/// The last time for which the library armed a timerfd, or zero.
Duration last_alarm();

}  // namespace belfry::test
