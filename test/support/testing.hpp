#pragma once

// What every test starts from: GoogleTest, Belfry, and readable failures.

#include <gtest/gtest.h>

#include <belfry/belfry.hpp>
#include <chrono>
#include <exception>
#include <functional>
#include <limits>
#include <ostream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

// GoogleTest 1.12 prints these as bytes, and a PrintTo for them would have to live in std.
namespace testing::internal {

template <class Rep, class Period>
class UniversalPrinter<std::chrono::duration<Rep, Period>> {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): GoogleTest's name
  static void Print(std::chrono::duration<Rep, Period> duration, std::ostream* out) {
    *out << std::to_string(std::chrono::duration<double, std::milli>(duration).count()) << " ms";
  }
};

template <class C, class D>
class UniversalPrinter<std::chrono::time_point<C, D>> {
 public:
  // NOLINTNEXTLINE(readability-identifier-naming): GoogleTest's name
  static void Print(std::chrono::time_point<C, D> time, std::ostream* out) {
    UniversalPrinter<D>::Print(time.time_since_epoch(), out);
  }
};

}  // namespace testing::internal

namespace belfry {

inline std::ostream& operator<<(std::ostream& out, CancelResult result) {
  if (result == CancelResult::cancelled) return out << "cancelled";
  return out << (result == CancelResult::running ? "running" : "gone");
}

}  // namespace belfry

namespace belfry::test {

using namespace std::chrono_literals;
using WallClock = std::chrono::system_clock;
using Seconds = std::chrono::duration<double>;

inline constexpr Seconds infinite{std::numeric_limits<double>::infinity()};
inline constexpr Seconds nan{std::numeric_limits<double>::quiet_NaN()};

/// A callback that only has to exist.
inline void nothing() {}

/// A callback that must never run.
inline void forbidden() { ADD_FAILURE() << "a timer ran that should not have"; }

/// How often to repeat something. A sanitizer is slower, and needs fewer tries to see a fault.
constexpr int repeats(int count) { return BELFRY_SANITIZED ? count / 10 : count; }

/// Whether `action` throws an Error whose message contains `word`.
template <class Error>
testing::AssertionResult throws(std::string_view word, const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (std::string_view(error.what()).find(word) != std::string_view::npos) {
      return testing::AssertionSuccess();
    }
    return testing::AssertionFailure() << "the message is \"" << error.what() << '"';
  }
  return testing::AssertionFailure() << "nothing was thrown";
}

/// Whether `action` throws a std::invalid_argument that names `argument`.
inline testing::AssertionResult refuses(std::string_view argument,
                                        const std::function<void()>& action) {
  return throws<std::invalid_argument>(argument, action);
}

/// what(), or "unknown" for an error that is no std::exception.
inline std::string message_of(const std::exception_ptr& error) {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    return exception.what();
  } catch (...) {
    return "unknown";
  }
}

/// For a scheduler at rest.
inline testing::AssertionResult counts_add_up(const Scheduler& timers) {
  const Stats stats = timers.stats();
  if (stats.added == stats.finished + stats.cancelled + timers.size()) {
    return testing::AssertionSuccess();
  }
  return testing::AssertionFailure()
         << stats.added << " added, " << stats.finished << " finished, " << stats.cancelled
         << " cancelled, " << timers.size() << " live";
}

using Strings = std::vector<std::string>;

}  // namespace belfry::test
