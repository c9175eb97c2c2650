#include "dispatch/early_wake.hpp"

#include <algorithm>
#include <utility>

namespace belfry::detail {
namespace {

/// Unless a timer is precise, only a sleep of this many leads is cut short. That keeps dense timers
/// from turning the lead into a permanent spin.
constexpr int leads_in_a_long_sleep = 4;

}  // namespace

bool EarlyWake::anticipate(Wake& wake, Instant now) noexcept {
  if (!allowed_.load(std::memory_order_relaxed) || wake.time() == never) return true;
  if (wake != anticipated_ && wake.kind() != Wake::Kind::precise) return true;
  if (wake.time() - now > lead_for(wake).get()) return true;
  anticipated_ = wake;
  if (pool_ == nullptr || wake.time() <= now) return false;
  if (!pool_->has_idle_worker()) return true;
  if (!set_aside(wake.time())) return false;
  if (set_aside_) wake = agenda_.wake(ClockKind::steady);
  return true;
}

/// False if the timer thread has to wait for this time itself. A timer with slack of its own is
/// left alone, and so is one with jitter, as a recall would draw that anew.
bool EarlyWake::set_aside(Instant time) noexcept {
  PerClock<Instant> until{time, epoch, epoch};
  Budget budget;
  for (const Priority priority : highest_first) {
    std::optional<Agenda::Candidate> timer = agenda_.first_due(priority, until, budget);
    if (!timer) continue;
    if (timer->traits.slack_step() != 0 || timer->traits.has(Trait::jitter)) return true;
    if (timer->traits.route() != Route::usual || !agenda_.expire(*timer)) return false;
    set_aside_ = timer->claim();
    return comes_first(set_aside_.deadline);
  }
  return true;
}

/// True only if a slice of work shows that no other deadline is this early, on any clock.
bool EarlyWake::comes_first(Instant deadline) noexcept {
  const When when{deadline.time_since_epoch(), ClockKind::steady, false};
  const bool others = !engine_.clocks.steady_only();
  const PerClock<Instant> time{deadline,
                               others ? engine_.clocks.convert(when, ClockKind::wall) : epoch,
                               others ? engine_.clocks.convert(when, ClockKind::boot) : epoch};
  return agenda_.has_none_due_by(time);
}

Instant EarlyWake::begin_sleep(Wake wake, Instant alarm, Instant now) noexcept {
  if (set_aside_) {
    offered_deadline_.store(set_aside_.deadline, std::memory_order_relaxed);
    offered_sleep_.store(engine_.doorbell.latest_sleep(), std::memory_order_relaxed);
    offered_lead_.store(&lead_for(anticipated_), std::memory_order_relaxed);
    offered_key_.store(set_aside_.key, std::memory_order_seq_cst);
    pool_->wake(1);
  }
  const Duration lead = lead_for(wake).get();
  const bool early =
      allowed_.load(std::memory_order_relaxed) && wake.time() == alarm &&
      wake.kind() != Wake::Kind::shared && alarm != never &&
      alarm - now > lead * (wake.kind() == Wake::Kind::precise ? 1 : leads_in_a_long_sleep);
  anticipated_ = early ? wake : Wake::none();
  early_alarm_ = early ? alarm - lead : never;
  return std::min(early_alarm_, alarm);
}

// With a pool, the worker that takes the offer measures the lead. The timer thread does so only if
// it woke after the deadline, and so makes no offer.
void EarlyWake::learn(Instant woke) noexcept {
  if (early_alarm_ != never && woke >= (pool_ != nullptr ? anticipated_.time() : early_alarm_))
    lead_for(anticipated_).observe(anticipated_.time() - woke);
}

// If the claim is stale, whoever changed the state sends any command that is needed.
void EarlyWake::recall() noexcept {
  if (!set_aside_) return;
  const Claim claim = std::exchange(set_aside_, {});
  for (Snapshot timer(engine_, index_of(claim.key)); claim.matches(timer.state); timer.reload()) {
    if (timer.change(timer.state.recalled())) return agenda_.look_again(timer.index);
  }
}

// A newer offer may overwrite the deadline between the two reads. That is harmless: a claim starts
// a timer only if it is Due with that very deadline, and the wait is for that deadline.
[[gnu::noinline]] Claim EarlyWake::take_offer() noexcept {
  const Claim claim{offered_key_.exchange(TimerKey::none, std::memory_order_acquire),
                    offered_deadline_.load(std::memory_order_relaxed)};
  if (!claim) return {};

  // An offer holds for one sleep. By the next, the run may be Due again, and behind another.
  Doorbell& doorbell = engine_.doorbell;
  const Doorbell::Sleep sleep = offered_sleep_.load(std::memory_order_relaxed);
  const auto holds = [&](Instant now) {
    return doorbell.undisturbed(now) && doorbell.latest_sleep() == sleep;
  };
  Instant now = engine_.clocks.now(ClockKind::steady);
  offered_lead_.load(std::memory_order_relaxed)->observe(claim.deadline - now);
  for (; now < claim.deadline && holds(now); now = engine_.clocks.now(ClockKind::steady))
    seam::spin();

  // The marks are read first: the timer thread takes them only once it is awake.
  const PerClock<Instant> marks = engine_.commands.marks();
  const auto is_ahead = [&](ClockKind clock) {
    return marks[clock] == never || marks[clock] > engine_.clocks.now(clock);
  };
  if (now >= claim.deadline && std::ranges::all_of(all_clocks, is_ahead) && holds(now))
    return claim;
  doorbell.wake_now();
  return {};
}

}  // namespace belfry::detail
