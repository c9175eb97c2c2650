#pragma once

// Seccomp filters, for a child process that a test has forked. They last as long as it does.

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "support/testing.hpp"

namespace belfry::test {

/// What the kernel does in place of a call.
enum class Answer : std::uint32_t {
  allow = SECCOMP_RET_ALLOW,
  kill = SECCOMP_RET_KILL_PROCESS,
  signal = SECCOMP_RET_TRAP,
};

constexpr Answer fail_with(int error) {
  return Answer{SECCOMP_RET_ERRNO | static_cast<std::uint32_t>(error)};
}

class Filter {
 public:
  Filter& on(long call, Answer answer) {
    load(offsetof(seccomp_data, nr));
    skip_unless(static_cast<std::uint32_t>(call), 1);
    give(answer);
    return *this;
  }

  /// Only if the low half of this argument, counted from zero, has this value.
  Filter& on(long call, std::size_t argument, std::uint32_t value, Answer answer) {
    load(offsetof(seccomp_data, nr));
    skip_unless(static_cast<std::uint32_t>(call), 3);
    load(offsetof(seccomp_data, args) + argument * sizeof(std::uint64_t));
    skip_unless(value, 1);
    give(answer);
    return *this;
  }

  /// For this thread, and those that it starts.
  void install(Answer otherwise = Answer::allow) { install_with(0, otherwise); }
  void install_on_all_threads() { install_with(SECCOMP_FILTER_FLAG_TSYNC, Answer::allow); }

 private:
  void load(std::size_t offset) {
    steps_.push_back({BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<std::uint32_t>(offset)});
  }
  void skip_unless(std::uint32_t value, std::uint8_t steps) {
    steps_.push_back({BPF_JMP | BPF_JEQ | BPF_K, 0, steps, value});
  }
  void give(Answer answer) {
    steps_.push_back({BPF_RET | BPF_K, 0, 0, static_cast<std::uint32_t>(answer)});
  }

  void install_with(unsigned long flags, Answer otherwise) {
    give(otherwise);
    const sock_fprog program{static_cast<unsigned short>(steps_.size()), steps_.data()};
    ASSERT_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), 0);
    ASSERT_EQ(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, &program), 0);
  }

  std::vector<sock_filter> steps_;
};

}  // namespace belfry::test
