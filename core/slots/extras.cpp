#include "slots/extras.hpp"

#include <algorithm>
#include <limits>

#include "slots/scramble.hpp"

namespace belfry::detail {

constexpr auto relaxed = std::memory_order_relaxed;

void Extras::open(const Plan& plan, Duration overdue, std::uint64_t seed) noexcept {
  new (&ties_) Ties{plan.guard, nullptr};
  repeat_ = plan.repeat;
  repeats_ = plan.period > Duration::zero();
  guarded_ = plan.guarded;
  max_jitter_ = plan.jitter;
  runs_ = 0;
  stop_requested_.store(false, relaxed);

  const auto limit = plan.at_most == 0 ? std::numeric_limits<std::uint64_t>::max() : plan.at_most;
  turns_left_.store(repeats_ ? limit : 1, relaxed);
  // Only catch_up cares for the grid's points from before the timer existed.
  if (repeats_ && repeat_ == Repeat::skip_missed) overdue %= plan.period;
  off_grid_.store(overdue.count(), relaxed);

  dice_.store(seed, relaxed);
  jitter_.store(0, relaxed);
  draw_jitter();
}

void Extras::begin_next_wait() noexcept {
  off_grid_.store(0, relaxed);
  draw_jitter();
}

void Extras::draw_jitter() noexcept {
  if (!jittered()) return;
  const std::uint64_t roll = scramble(dice_.fetch_add(0x9e3779b97f4a7c15U, relaxed));
  const auto choices = static_cast<std::uint64_t>(max_jitter_.count()) + 1;
  jitter_.store(static_cast<Duration::rep>(roll % choices), relaxed);
}

Turn Extras::next_turn(Instant deadline, Duration period, Instant now) const noexcept {
  if (!repeats_) return {};
  Turn turn;
  Instant next = State::after_this_run;
  if (repeat_ != Repeat::fixed_delay) {
    const Instant point = deadline - Duration{off_grid_.load(relaxed)};
    const Duration::rep reached = std::max(now - point, Duration::zero()) / period;
    const Duration::rep skipped = repeat_ == Repeat::skip_missed ? reached : 0;
    turn.reached = static_cast<std::uint64_t>(reached);
    turn.skipped = static_cast<std::uint64_t>(skipped);
    next = plus(point + skipped * period, period);
  }
  if (turns_left_.load(relaxed) > 1) turn.state = State::running(next);
  return turn;
}

void Extras::take_turn() noexcept {
  turns_left_.store(std::max<std::uint64_t>(turns_left_.load(relaxed) - 1, 1), relaxed);
  begin_next_wait();
}

}  // namespace belfry::detail
