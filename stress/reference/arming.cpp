// The part of Lockstep that arms and disarms Timers, and calls, holds and drops Tasks.

#include <algorithm>

#include "reference/lockstep.hpp"

namespace stress {
namespace {

/// Gives nothing if the call throws for a calendar's bad answer.
template <class Call>
std::optional<bool> unless_bad(const Call& call) {
  try {
    return call();
  } catch (const BadAnswer&) {
    return std::nullopt;
  } catch (const std::invalid_argument&) {
    return std::nullopt;
  }
}

}  // namespace

/// Mostly a recent Timer. With none, it is the entry whose handle is empty.
Serial Lockstep::any_reusable(Draw& draw) const {
  Serial serial = entries_.size() - 1;
  while (serial > 0 && (!entries_[serial].reusable || draw.one_in(3))) --serial;
  return serial;
}

void Lockstep::arm(Serial serial, Draw& draw) {
  trace_ << " arm #" << serial;
  belfry::Timer& handle = entries_[serial].handle;
  if (entries_[serial].calendar && draw.one_in(4)) return arm_at_its_time(serial);
  if (draw.one_in(3)) return arm_as_scheduled(serial);
  if (draw.one_in(3)) return arm_within(serial, draw);

  const Wait wait = any_wait(draw);
  const bool armed =
      wait.clock ? handle.arm(time_on(*wait.clock, wait.delay)) : handle.arm(wait.delay);
  compare_move(serial, armed, model_.arm(serial, wait));
}

void Lockstep::arm_as_scheduled(Serial serial) {
  const bool kept = model_.arm_keeps_run(serial);
  const auto real = unless_bad([&] { return entries_[serial].handle.arm(); });
  agree(real == unless_bad([&] { return model_.arm(serial); }), "the result of arm()");
  if (real.value_or(false) && !kept) adopt_jitter(serial);
}

/// Chance alone seldom arms a calendar whose run is waiting out its jitter.
void Lockstep::arm_at_its_time(Serial serial) {
  arm_as_scheduled(serial);
  const Duration wait = *entries_[serial].answer - model_.now(wall);
  if (wait < Duration::zero() || wait > time_left_) return;
  time_left_ -= wait;
  stall(wait);
  trace_ << " arm #" << serial;
  arm_as_scheduled(serial);
}

void Lockstep::arm_within(Serial serial, Draw& draw) {
  const Duration delay = any_delay(draw);
  if (model_.too_close_to_call(serial, delay)) return;
  trace_ << " within " << delay.count();
  const bool kept = model_.due_within(serial, delay);
  const bool armed = entries_[serial].handle.arm_within(delay);
  agree(armed == model_.arm_within(serial, {delay}), "the result of arm_within");
  if (armed && !kept) adopt_jitter(serial);
}

void Lockstep::disarm(Serial serial, Draw& draw) {
  trace_ << " disarm #" << serial;
  belfry::Timer& handle = entries_[serial].handle;
  const auto expected = handle.id() ? model_.disarm(serial) : belfry::CancelResult::gone;
  const auto result = draw.one_in(4) ? handle.disarm_and_wait() : handle.disarm();
  agree(result == expected, "the result of a disarm");
}

/// For the timer that is about to be added.
belfry::Executor Lockstep::any_executor(Draw& draw) {
  return [this, serial = entries_.size(), random = draw.split()](belfry::Task task) mutable {
    in_callback([&] {
      trace_ << "\n  submit #" << serial << ": ";
      adopt_later_draws();
      HeldTask held{std::move(task), model_.hand_over(serial)};
      compare_clocks();
      if (random.one_in(2)) return held_.push_back(std::move(held));
      if (random.one_in(3)) {
        drop_task(held);
      } else {
        call_task(held);
      }
    });
  };
}

// One that was called may stay, for a second call or a drop that must do nothing.
void Lockstep::use_held_task(Draw& draw) {
  if (held_.empty()) return;
  const std::size_t index = draw.below(held_.size());
  if (!draw.one_in(3)) {
    call_task(held_[index]);
    if (draw.one_in(4)) return;
  }
  drop_task(held_[index]);
  held_.erase(held_.begin() + static_cast<std::ptrdiff_t>(index));
}

void Lockstep::call_task(const HeldTask& held) {
  trace_ << "call a Task of #" << held.claim.serial << ' ';
  model_.begin_call(held.claim);
  held.task();
  if (mismatch_in_callback_) throw Mismatch(*mismatch_in_callback_);
  model_.end_call();
  adopt_later_draws();
}

void Lockstep::drop_task(HeldTask& held) {
  trace_ << " drop a Task of #" << held.claim.serial;
  const std::uint64_t with_this_run = timers_.stats().missed + 1;
  held.task = {};
  model_.drop(held.claim, std::max(timers_.stats().missed, with_this_run) - with_this_run);
  adopt_later_draws();
}

}  // namespace stress
