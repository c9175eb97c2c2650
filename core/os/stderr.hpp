#pragma once

// The lines that Belfry prints on stderr. A timer matters more than a line, so a line that stderr
// has no room for is left out. The next line that is printed says how many were.
//
// Any thread may call these functions. They take no lock of stdio's, are no cancellation points,
// and leave the flags of stderr as they were.

#include <atomic>
#include <string_view>

namespace belfry::detail::os {

/// Prints "belfry: <context>: <detail>", and then " (timer <timer>)" unless `timer` is empty. A
/// flood is cut down to a few lines a second.
void print_line(const char* context, std::string_view timer, const char* detail) noexcept;

/// As print_line, but a flood does not keep this line out, and the process may end straight after
/// it. It is for a thread that is stuck or about to abort, as it may take a tenth of a second.
void print_vital_line(const char* context, std::string_view timer, const char* detail) noexcept;

/// The line for a system call that fails where there is no caller to throw to. Such a call tends to
/// fail again, so each of these is printed once, even in a flood.
class FailureLine {
 public:
  constexpr FailureLine(const char* call, const char* consequence) noexcept
      : call_(call), consequence_(consequence) {}

  /// Prints "belfry: <call>: <what the error means>; <consequence>".
  [[gnu::cold]] void print(int error) noexcept;

 private:
  const char* call_;
  const char* consequence_;
  std::atomic<bool> printed_{false};
};

/// For a new child of a fork, which has none of its parent's flood or writer threads.
void forget_messages() noexcept;

}  // namespace belfry::detail::os
