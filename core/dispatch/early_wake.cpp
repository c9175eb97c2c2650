#include "dispatch/early_wake.hpp"

#include <algorithm>
#include <utility>

namespace belfry::detail {
namespace {

/// Unless a timer is precise, only a sleep of this many leads is cut short. That keeps dense timers
/// from turning the lead into a permanent spin.
constexpr int leads_in_a_long_sleep = 4;

}  // namespace

bool EarlyWake::anticipate(Wakeup& wakeup, Instant now) noexcept {
  if (!allowed_.load(std::memory_order_relaxed) || wakeup.time() == never) return true;
  if (wakeup != anticipated_ && wakeup.kind() != Wakeup::Kind::precise) return true;
  if (wakeup.time() - now > lead_for(wakeup).get()) return true;
  anticipated_ = wakeup;
  if (pool_ == nullptr || wakeup.time() <= now) return false;
  if (!pool_->has_idle_worker()) return true;
  if (!set_aside(wakeup.time())) return false;
  if (set_aside_) wakeup = timer_queue_.wakeup(ClockKind::steady);
  return true;
}

/// Sets aside the first run that is due by `time`, to be offered to a worker. Returns false if the
/// timer thread has to wait for this time itself. A timer with slack of its own is left alone, and
/// so is one with jitter, as a recall would draw that anew.
bool EarlyWake::set_aside(Instant time) noexcept {
  PerClock<Instant> until{time, epoch, epoch};
  Budget budget;
  for (const Priority priority : highest_first) {
    std::optional<TimerQueue::Candidate> timer = timer_queue_.first_due(priority, until, budget);
    if (!timer) continue;
    if (timer->traits.slack_step() != 0 || timer->traits.has(Trait::jitter)) return true;
    if (timer->traits.dispatch_target() != DispatchTarget::scheduler_default ||
        !timer_queue_.expire(*timer))
      return false;
    set_aside_ = timer->ready_run();
    return comes_first(set_aside_.deadline);
  }
  return true;
}

/// Returns true only if one batch of work shows that no other deadline is this early, on any clock.
bool EarlyWake::comes_first(Instant deadline) noexcept {
  const When when{deadline.time_since_epoch(), ClockKind::steady, false};
  const bool others = !engine_.clocks.steady_only();
  const PerClock<Instant> time{deadline,
                               others ? engine_.clocks.convert(when, ClockKind::wall) : epoch,
                               others ? engine_.clocks.convert(when, ClockKind::boot) : epoch};
  return timer_queue_.has_none_due_by(time);
}

Instant EarlyWake::begin_sleep(Wakeup wakeup, Instant wakeup_time, Instant now) noexcept {
  if (set_aside_) {
    offered_deadline_.store(set_aside_.deadline, std::memory_order_relaxed);
    offered_sleep_.store(engine_.waker.latest_sleep(), std::memory_order_relaxed);
    offered_lead_.store(&lead_for(anticipated_), std::memory_order_relaxed);
    offered_key_.store(set_aside_.key, std::memory_order_seq_cst);
    pool_->wake(1);
  }
  const Duration lead = lead_for(wakeup).get();
  const bool early =
      allowed_.load(std::memory_order_relaxed) && wakeup.time() == wakeup_time &&
      wakeup.kind() != Wakeup::Kind::shared && wakeup_time != never &&
      wakeup_time - now >
          lead * (wakeup.kind() == Wakeup::Kind::precise ? 1 : leads_in_a_long_sleep);
  anticipated_ = early ? wakeup : Wakeup::none();
  early_wakeup_time_ = early ? wakeup_time - lead : never;
  return std::min(early_wakeup_time_, wakeup_time);
}

// With a pool, the worker that takes the offer measures the lead. The timer thread does so only if
// it woke after the deadline, and so makes no offer.
void EarlyWake::learn(Instant woke) noexcept {
  if (early_wakeup_time_ != never &&
      woke >= (pool_ != nullptr ? anticipated_.time() : early_wakeup_time_))
    lead_for(anticipated_).observe(anticipated_.time() - woke);
}

// If the ready run is stale, whoever changed the state sends any command that is needed.
void EarlyWake::recall() noexcept {
  if (!set_aside_) return;
  const ReadyRun ready = std::exchange(set_aside_, {});
  for (Snapshot timer(engine_, index_of(ready.key)); ready.matches(timer.state); timer.reload()) {
    if (timer.try_transition(timer.state.recalled())) return timer_queue_.resync(timer.index);
  }
}

// A newer offer may overwrite the deadline between the two reads. That is harmless: a ready run
// starts a timer only if it is Due with that very deadline, and the wait is for that deadline.
[[gnu::noinline]] ReadyRun EarlyWake::take_offer() noexcept {
  const ReadyRun ready{offered_key_.exchange(TimerKey::none, std::memory_order_acquire),
                       offered_deadline_.load(std::memory_order_relaxed)};
  if (!ready) return {};

  // An offer is valid for one sleep. By the next, the run may be Due again, and behind another.
  Waker& waker = engine_.waker;
  const Waker::Sleep sleep = offered_sleep_.load(std::memory_order_relaxed);
  const auto is_valid = [&](Instant now) {
    return waker.undisturbed(now) && waker.latest_sleep() == sleep;
  };
  Instant now = engine_.clocks.now(ClockKind::steady);
  offered_lead_.load(std::memory_order_relaxed)->observe(ready.deadline - now);
  for (; now < ready.deadline && is_valid(now); now = engine_.clocks.now(ClockKind::steady))
    seam::spin();

  // The timer thread resets the earliest queued deadlines only once it is awake. So they are read
  // before the last check that it still sleeps.
  const PerClock<Instant> earliest_queued = engine_.commands.earliest_queued();
  const auto is_ahead = [&](ClockKind clock) {
    return earliest_queued[clock] == never || earliest_queued[clock] > engine_.clocks.now(clock);
  };
  if (now >= ready.deadline && std::ranges::all_of(all_clocks, is_ahead) && is_valid(now))
    return ready;
  waker.wake_now();
  return {};
}

}  // namespace belfry::detail
