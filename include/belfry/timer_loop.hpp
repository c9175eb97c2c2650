#pragma once

#include <belfry/detail/export.hpp>
#include <belfry/options.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/task.hpp>
#include <belfry/time.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace belfry {

namespace detail {
class Loop;
}

/// A scheduler inside someone else's event loop. It starts no thread. Any thread may use it as a
/// Scheduler; one thread at a time calls the members declared here.
class BELFRY_API TimerLoop : public Scheduler {
 public:
  /// Throws std::invalid_argument for an executor, and std::system_error without descriptors.
  explicit TimerLoop(Options options = {});

  /// Cancels what is pending. A callback may destroy its own loop.
  ~TimerLoop() override;

  /// Poll this for reading; do not read or close it. It is readable when run_due or take_due should
  /// be called, and quiet after that call if nothing is due. Only this notices another thread's
  /// add, or a jump of the wall clock, during a wait. Until fd() is first called, a turn makes no
  /// system call.
  [[nodiscard]] int fd() const noexcept;

  /// Runs here up to `max` of the timers that are due at the call, each once at most, and returns
  /// the number of runs. Its other work is bounded too, in proportion to `max`; if that leaves some
  /// undone, fd() stays readable and next_due() is zero.
  std::size_t run_due(std::size_t max = SIZE_MAX);

  /// Appends the due runs, in order, for the caller to run anywhere, and returns their number.
  /// After std::bad_alloc, those not appended are still due.
  std::size_t take_due(std::vector<Task>& out);

  /// The time until run_due should be called, slack included; empty when no run is ahead. Among
  /// very many timers it may be earlier than any deadline, never later.
  [[nodiscard]] std::optional<Duration> next_due();

  /// next_due for epoll_wait or poll: rounded up, clamped to an int, -1 for none.
  [[nodiscard]] int timeout_ms();

 private:
  std::shared_ptr<detail::Loop> loop_;
};

}  // namespace belfry
