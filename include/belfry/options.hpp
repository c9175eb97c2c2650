#pragma once

#include <belfry/detail/export.hpp>
#include <belfry/task.hpp>
#include <belfry/timer_id.hpp>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <functional>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace belfry {

/// The number of CPUs that this process may use, by its affinity and its quota, kept within 2..8.
[[nodiscard]] BELFRY_API unsigned default_workers() noexcept;

// NOLINTBEGIN(readability-redundant-member-init): lets `{.workers = 1}` pass -Wextra

/// How a scheduler is set up. TimerLoop and VirtualTimers start no thread: they ignore `workers`,
/// `on_thread_start`, `name` and `wake_early`, and refuse an `executor`.
struct Options {
  /// Threads that run callbacks. 0 runs them on the timer thread, which saves a hop but lets a slow
  /// callback delay every timer.
  unsigned workers = default_workers();

  /// If set, it gets the due runs, in order, and there is no pool. It is called on the timer
  /// thread, so it should not block. Each Task costs an allocation.
  std::function<void(Task)> executor{};

  /// The most timers that may be live at once. It is exact, at the price of a counter that all
  /// producers share. 0 leaves the built-in limit of about 268 million.
  std::size_t max_timers = 0;

  /// Gets what a callback, a calendar, an executor or `on_thread_start` throws, on the thread that
  /// caught it, so perhaps on several at once. The id is empty for `on_thread_start`. The default
  /// prints one line on stderr, with the timer's label or the type of its callable, unless that is
  /// a lambda. If on_error itself throws, that is printed too.
  std::function<void(TimerId, std::exception_ptr)> on_error{};

  /// Called first on each of the service's threads: for affinity, scheduling class or tracing.
  std::function<void(std::string_view thread_name)> on_thread_start{};

  /// The threads are `<name>-timer`, `<name>-w0`, `<name>-w1` and so on. The prefix is cut to fit
  /// Linux's 15 characters.
  std::string name = "belfry";

  /// Seeds the jitter. The default is random, but fixed for VirtualTimers.
  std::optional<std::uint64_t> seed{};

  /// Lets a TimerService wake some microseconds before a deadline and wait out the rest, which
  /// makes runs more punctual for a little more CPU. Its threads may also poll briefly before
  /// they sleep, while that pays. False never spins, not even for precise().
  bool wake_early = true;

  /// Keeps timers in transparent huge pages. With millions pending, adds and moves may be faster on
  /// average, but the add that first touches such a page can stall for milliseconds.
  bool huge_pages = false;
};
// NOLINTEND(readability-redundant-member-init)

/// Thrown by an add when Options::max_timers, or the built-in limit, is reached.
class BELFRY_API TooManyTimers : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace belfry
