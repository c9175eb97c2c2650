#include "dispatch/dispatcher.hpp"

#include "dispatch/dispatch.hpp"
#include "engine/errors.hpp"
#include "os/compiler.hpp"

namespace belfry::detail {

Progress Dispatcher::dispatch_due(EngineGuard& guard) {
  Progress refills = Progress::done;
  ran_user_code_ = false;
  for (const Priority priority : highest_first) {
    // User code takes time, in which more of a higher priority may have come due.
    if (ran_user_code_ && (timer_queue_.may_have_due(priority) || reader_.is_overdue(priority)))
      return Progress::unfinished;

    // While the timer queue still has due runs from the last batch, no command can be more urgent
    // than they are.
    Budget budget;
    if (!cut_short_[priority]) reader_.read_overdue(priority, budget);
    if (pool_ != nullptr && pool_->refill(timer_queue_, priority) == Progress::unfinished)
      refills = Progress::unfinished;
    cut_short_[priority] = dispatch_batch(guard, priority) == Progress::unfinished;
    if (engine_.in_forked_child()) return Progress::unfinished;
    const bool behind = cut_short_[priority] || reader_.is_overdue(priority);
    if (pool_ != nullptr) pool_->publish(timer_queue_, priority, behind);
    if (behind) return Progress::unfinished;
  }
  return refills;
}

BELFRY_HOT Progress Dispatcher::dispatch_batch(EngineGuard& guard, Priority priority) {
  if (!timer_queue_.may_have_due(priority)) return Progress::done;
  PerClock<Instant> dispatch_limit = reader_.dispatch_limit(priority);
  Budget budget;
  while (std::optional<TimerQueue::Candidate> timer =
             timer_queue_.first_due(priority, dispatch_limit, budget)) {
    if (pool_ != nullptr && timer->traits.dispatch_target() == DispatchTarget::scheduler_default) {
      pool_->enqueue(timer_queue_, *timer);
      continue;
    }
    if (pool_ != nullptr) {  // what came before goes first
      pool_->publish(timer_queue_, priority, false);
      pool_->wake_if_deferred();
    }
    deliver(guard, *timer);
    timer_queue_.owner.claim();  // user code may have come back on another thread
    ran_user_code_ = true;
    if (engine_.in_forked_child() || may_be_outranked(priority)) return Progress::unfinished;
  }
  return budget.progress();
}

BELFRY_HOT [[gnu::noinline]] void Dispatcher::deliver(EngineGuard& guard,
                                                      TimerQueue::Candidate timer) {
  if (!executor_ || timer.traits.dispatch_target() != DispatchTarget::scheduler_default) {
    dispatch(guard, timer_queue_, timer, [] {});
  } else if (std::optional<Task> task = take_as_task(guard, timer_queue_, timer)) {
    guard.call_user_code([&] {
      invoke_reporting_errors(engine_, timer.key(), [&] { executor_(std::move(*task)); });
    });
  }
}

/// Whether a run of a higher priority could have come due during a callback.
inline bool Dispatcher::may_be_outranked(Priority priority) const noexcept {
  if (priority < Priority::normal && !engine_.commands.local.empty()) return true;
  return timer_queue_.has_waiting_above(priority) || reader_.has_deadlines_above(priority);
}

}  // namespace belfry::detail
