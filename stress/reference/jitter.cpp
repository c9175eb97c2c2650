// The part of Lockstep that reads the jitter that the library has drawn, checks its range, and
// gives it to the model.

#include "reference/lockstep.hpp"

namespace stress {

using namespace std::chrono_literals;

/// After an add, an arm or a move, whose deadline is never in the past.
void Lockstep::adopt_jitter(Serial serial) {
  const Entry& entry = entries_[serial];
  if (entry.max_jitter == 0ns || model_.remaining(serial).value_or(never) == never) return;
  const Duration jitter = timers_.remaining(entry.id).value_or(-1ns) - *model_.remaining(serial);
  agree(jitter >= 0ns && jitter <= entry.max_jitter, "the range of the jitter");
  trace_ << ", jitter " << jitter.count();
  model_.set_jitter(serial, jitter);
}

/// As a run starts, for the next point of its grid. The draw does not show if that is due already.
void Lockstep::adopt_jitter_in_run(Serial serial) {
  const Entry& entry = entries_[serial];
  if (entry.max_jitter == 0ns) return;
  const Duration left = timers_.remaining(entry.id).value_or(0ns);
  if (left > 0ns) model_.set_drawn_in_run(serial, model_.after(model_.clock_of(serial), left));
}

/// The library places a timer's next run once the callback has returned, so this comes first
/// wherever the test next has control. That may be in the very run, which is then `starting`.
void Lockstep::adopt_later_draws(const belfry::Tick* starting) {
  for (const Serial serial : model_.take_undrawn()) {
    const Entry& entry = entries_[serial];
    std::optional<Duration> wait;
    if (starting != nullptr && starting->id() == entry.id) {
      wait = starting->deadline() - timers_.now();
    } else {
      timers_.inspect([&](const belfry::TimerInfo& info) {
        if (info.id != entry.id || info.state == belfry::TimerInfo::State::idle) return;
        wait = info.state == belfry::TimerInfo::State::due ? -info.time : info.time;
      });
    }
    agree(wait.has_value(), "a timer with jitter has lost its next run");
    trace_ << " (#" << serial << " is due in " << wait->count() << ") ";
    model_.set_drawn(serial, read_clocks(timers_)[model_.clock_of(serial)] + *wait, *entry.answer);
  }
}

}  // namespace stress
