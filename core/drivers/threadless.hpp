#pragma once

#include <belfry/detail/engine_ref.hpp>
#include <belfry/options.hpp>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/engine.hpp"
#include "operations/correction.hpp"
#include "os/spin_lock.hpp"
#include "timer_queue/command_reader.hpp"
#include "timer_queue/timer_queue.hpp"

namespace belfry::detail {

/// Whoever has this lock acts as the timer thread.
class TimerQueueLock {
 public:
  explicit TimerQueueLock(TimerQueue& timer_queue) noexcept : owner_(timer_queue.owner) {
    owner_.release();
  }

  void lock() noexcept {
    lock_.lock();
    owner_.claim();
  }
  void unlock() noexcept {
    owner_.release();
    lock_.unlock();
  }

 private:
  SpinLock lock_;
  Owner& owner_;
};

/// What TimerLoop and VirtualTimers share: their caller acts as the timer thread. A call that runs
/// callbacks keeps a shared_ptr to this, as a callback may destroy the scheduler.
class Threadless : public Driver {
 public:
  Threadless(Engine& engine, const Options& options);

  /// The scheduler's destructor calls this to cancel every timer and wait for it to end.
  static void shut_down(const std::shared_ptr<Threadless>& driver) noexcept;

  bool catch_up() noexcept override;
  bool show_overdue(const std::function<bool(ReadyRun)>& accept) noexcept override;

 protected:
  ~Threadless() = default;

  /// Call this under the lock, before deciding what to run or how long to sleep.
  void drive(const EngineGuard& guard) noexcept {
    assert(timer_queue_.owner.is_this_thread());
    engine_->commands.local.drive(guard.thread_state().permit());
  }

  const EngineRef engine_;
  Correction correction_;
  TimerQueue timer_queue_;
  CommandReader reader_;
  /// With no thread to ask, trim and stats use the timer queue themselves, from any thread. So it
  /// has a lock, which is never held over user code. No producer needs it.
  TimerQueueLock timer_queue_lock_{timer_queue_};
};

}  // namespace belfry::detail
