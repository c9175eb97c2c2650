#include "support/verdict.hpp"

#include <array>
#include <cstdio>
#include <cstdlib>
#include <mutex>

namespace stress {
namespace {

std::mutex hint_mutex;
std::array<char, 256> failure_hint{};

}  // namespace

void fail(const char* broken_promise) noexcept {
  const std::lock_guard lock(hint_mutex);
  std::fflush(stdout);
  std::fprintf(stderr, "FAILED: %s\n%s\n", broken_promise, failure_hint.data());
  std::abort();
}

void set_failure_hint(const std::string& hint) {
  const std::lock_guard lock(hint_mutex);
  std::snprintf(failure_hint.data(), failure_hint.size(), "%s", hint.c_str());
}

}  // namespace stress

// ThreadSanitizer would otherwise go on after a report, and bury it under the lines that follow.
// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): the runtime's name
extern "C" const char* __tsan_default_options() { return "halt_on_error=1"; }
