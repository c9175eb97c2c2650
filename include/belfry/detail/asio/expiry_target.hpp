#pragma once

#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/expiry_queue.hpp>
#include <belfry/detail/scheduler_link.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/options.hpp>
#include <belfry/tick.hpp>
#include <belfry/time.hpp>
#include <belfry/timer_id.hpp>
#include <memory>
#include <new>
#include <utility>

namespace belfry::detail {

/// The Asio end of a one-shot timer. AsioTimer, async_sleep and cancel_after are each built on one.
///
/// The timer runs directly on the timer thread, and only sends its deadline to the context's expiry
/// queue. What the deadline means is decided on the context's thread, as it is for Asio's own
/// timers. Until then a cancel is still in time.
///
/// The timer's callable keeps this object alive, so nobody ever has to wait for the timer thread.
/// In return, that thread may be the one to destroy it, perhaps after the context has gone.
template <class Asio>
class ExpiryTarget : public ExpiryReceiver,
                     public std::enable_shared_from_this<ExpiryTarget<Asio>> {
 public:
  ExpiryTarget(const ExpiryTarget&) = delete;
  ExpiryTarget& operator=(const ExpiryTarget&) = delete;

 protected:
  ExpiryTarget(std::shared_ptr<ContextState<Asio>> context, SchedulerLink scheduler) noexcept
      : context_(std::move(context)), scheduler_(std::move(scheduler)) {}
  ~ExpiryTarget() = default;

  /// The scheduler's clock has reached `deadline`, which may be one that was replaced since. This
  /// is called through the expiry queue or, if there is no memory for that, by the sender.
  virtual void on_deadline(TimePoint deadline) noexcept = 0;

  /// The timer has ended without a run. That is either inside add_timer or cancel_timer, or on any
  /// thread because the scheduler has stopped.
  virtual void on_timer_dropped() noexcept = 0;

  [[nodiscard]] ContextState<Asio>& context() const noexcept { return *context_; }
  [[nodiscard]] const SchedulerLink& scheduler() const noexcept { return scheduler_; }

  // One thread at a time may call these four.

  /// False at the limit on timers. That is not thrown, because Asio's coroutines cannot catch what
  /// an initiation throws.
  [[nodiscard]] bool add_timer(When when) {
    try {
      timer_ = scheduler_.run_directly(when, ExpiryCallback(this->shared_from_this()));
    } catch (const TooManyTimers&) {
      return false;
    }
    return true;
  }
  [[nodiscard]] bool move_timer(TimePoint deadline) const noexcept {
    return timer_ && scheduler_.reset(timer_, deadline);
  }
  void cancel_timer() noexcept {
    if (timer_) scheduler_.cancel(std::exchange(timer_, {}));
  }
  void forget_timer() noexcept { timer_ = {}; }

  /// Brings about a call of `on_deadline`, even with no memory.
  static void send_expiry(std::shared_ptr<ExpiryTarget> target, TimePoint deadline) noexcept {
    try {
      ExpiryQueue<Asio>& expiries = *target->context_->expiries;
      expiries.send(std::move(target), {{}, deadline});
    } catch (const std::bad_alloc&) {
      target->on_deadline(deadline);  // NOLINT(bugprone-use-after-move): a failed send leaves it
    }
  }

 private:
  /// It sends from its destructor, when the timer has ended. So a handler never finds the timer
  /// still counted in Scheduler::size.
  class ExpiryCallback {
   public:
    explicit ExpiryCallback(std::shared_ptr<ExpiryTarget> target) noexcept
        : target_(std::move(target)) {}
    ExpiryCallback(ExpiryCallback&&) noexcept = default;
    ExpiryCallback& operator=(ExpiryCallback&&) = delete;
    ~ExpiryCallback() {
      if (!target_) return;
      if (reached_ == not_run) {
        target_->on_timer_dropped();
      } else {
        send_expiry(std::move(target_), reached_);
      }
    }

    void operator()(Tick& tick) { reached_ = tick.deadline(); }

   private:
    /// A timer with this deadline never runs. With std::optional, this would not fit in a slot.
    static constexpr TimePoint not_run = TimePoint::max();

    std::shared_ptr<ExpiryTarget> target_;
    TimePoint reached_ = not_run;
  };

  void receive(Expiry expiry) final { on_deadline(expiry.deadline); }

  const std::shared_ptr<ContextState<Asio>> context_;
  const SchedulerLink scheduler_;
  TimerId timer_;
};

}  // namespace belfry::detail
