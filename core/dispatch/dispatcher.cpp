#include "dispatch/dispatcher.hpp"

#include "dispatch/handout.hpp"
#include "engine/errors.hpp"
#include "os/compiler.hpp"

namespace belfry::detail {

Progress Dispatcher::hand_out_due(Call& call) {
  Progress refills = Progress::done;
  ran_user_code_ = false;
  for (const Priority priority : highest_first) {
    // User code takes time, in which more of a higher priority may have come due.
    if (ran_user_code_ && (agenda_.may_have_due(priority) || intake_.is_overdue(priority)))
      return Progress::unfinished;

    // While runs that are filed wait to be handed out, no command can be more urgent than they are.
    Budget budget;
    if (!cut_short_[priority]) intake_.file_overdue(priority, budget);
    if (pool_ != nullptr && pool_->refill(agenda_, priority) == Progress::unfinished)
      refills = Progress::unfinished;
    cut_short_[priority] = hand_out_slice(call, priority) == Progress::unfinished;
    if (engine_.inert()) return Progress::unfinished;
    const bool behind = cut_short_[priority] || intake_.is_overdue(priority);
    if (pool_ != nullptr) pool_->publish(agenda_, priority, behind);
    if (behind) return Progress::unfinished;
  }
  return refills;
}

BELFRY_HOT Progress Dispatcher::hand_out_slice(Call& call, Priority priority) {
  if (!agenda_.may_have_due(priority)) return Progress::done;
  PerClock<Instant> horizon = intake_.horizon(priority);
  Budget budget;
  while (std::optional<Agenda::Candidate> timer = agenda_.first_due(priority, horizon, budget)) {
    if (pool_ != nullptr && timer->traits.route() == Route::usual) {
      pool_->take(agenda_, *timer);
      continue;
    }
    if (pool_ != nullptr) {  // what came before goes first
      pool_->publish(agenda_, priority, false);
      pool_->wake_if_put_off();
    }
    deliver(call, *timer);
    agenda_.owner.claim();  // user code may have come back on another thread
    ran_user_code_ = true;
    if (engine_.inert() || may_be_outranked(priority)) return Progress::unfinished;
  }
  return budget.progress();
}

BELFRY_HOT [[gnu::noinline]] void Dispatcher::deliver(Call& call, Agenda::Candidate timer) {
  if (!executor_ || timer.traits.route() != Route::usual) {
    hand_out(call, agenda_, timer, [] {});
  } else if (std::optional<Task> task = take_as_task(call, agenda_, timer)) {
    call.outside([&] { attempt_for(engine_, timer.key(), [&] { executor_(std::move(*task)); }); });
  }
}

/// Whether a run of a higher priority could have come due during a callback.
inline bool Dispatcher::may_be_outranked(Priority priority) const noexcept {
  if (priority < Priority::normal && !engine_.commands.local.empty()) return true;
  return agenda_.has_waiting_above(priority) || intake_.has_marks_above(priority);
}

}  // namespace belfry::detail
