#include "reference/lockstep.hpp"

#include <algorithm>

namespace stress {

using namespace std::chrono_literals;
using Kind = Step::Kind;

std::optional<std::string> find_difference(const std::vector<Step>& steps, std::size_t max_timers) {
  Lockstep lockstep(max_timers);
  try {
    for (const Step& step : steps) lockstep.take(step);
    lockstep.finish();
    return std::nullopt;
  } catch (const Mismatch& mismatch) {
    return lockstep.trace() + "\nMismatch: " + mismatch.what();
  }
}

Lockstep::Lockstep(std::size_t max_timers)
    : max_timers_(max_timers),
      timers_({.max_timers = max_timers,
               .on_error = [this](belfry::TimerId /*id*/,
                                  const std::exception_ptr& /*error*/) { ++errors_; }}),
      model_(read_clocks(timers_)) {}

void Lockstep::take(const Step& step) {
  Draw draw(step.details, step.magnitude);
  trace_ << '\n';
  perform(step.kind, draw);
  compare_all();
}

void Lockstep::finish() {
  trace_ << '\n';
  advance(std::exchange(time_left_, 0ns));
  compare_all();
}

void Lockstep::perform(Kind kind, Draw& draw) {
  // Mostly a recent timer, as the old ones have ended.
  const std::size_t age =
      draw.below(std::min(draw.pick<std::size_t>({2, 8, 999}), entries_.size()));
  const Serial serial = entries_[entries_.size() - 1 - age].id ? entries_.size() - 1 - age : 0;
  switch (kind) {
    case Kind::add:
      return add(draw);
    case Kind::add_scheduled:
    case Kind::add_repeating:
      return add_scheduled(draw, kind == Kind::add_repeating);
    case Kind::add_calendar:
      return add_calendar(draw);
    case Kind::make_timer:
      return make_timer(draw);
    case Kind::sleep:
      if (!full()) sleep(any_duration(draw) + 1ns);
      return;
    case Kind::cancel:
      return cancel(serial, draw);
    case Kind::reset:
      return reset(serial, draw);
    case Kind::refresh:
      trace_ << "refresh #" << serial;
      return compare_move(serial, timers_.refresh(entries_[serial].id), model_.refresh(serial));
    case Kind::set_interval:
      return set_interval(draw.one_in(3) ? any_reusable(draw) : serial, draw);
    case Kind::arm:
      return arm(any_reusable(draw), draw);
    case Kind::disarm:
      return disarm(any_reusable(draw), draw);
    case Kind::request_stop:
      return request_stop();
    case Kind::close_group:
      return close_group(draw);
    case Kind::inspect:
      return compare_inspect();
    case Kind::trim:
      return trim(draw);
    case Kind::use_task:
      return use_held_task(draw);
    case Kind::advance_to_next:
      return advance_to_next();
    case Kind::expire_guard:
      return expire_guard();
    default:
      return move_time(kind, draw);
  }
}

/// Often within a nanosecond of a power of two, of a time that is a multiple of one, which is
/// where the wheel's buckets and levels end, or of the next deadline.
Duration Lockstep::any_duration(Draw& draw) const {
  const Duration scale{Duration::rep{1} << draw.magnitude};
  const auto clock = draw.pick({steady, steady, wall});
  const Duration edge = draw.pick({scale, scale - model_.now(clock) % scale,
                                   model_.next_wait().value_or(scale), draw.up_to(scale)});
  const Duration longest{Duration::rep{1} << Step::max_magnitude};
  return std::clamp(edge + draw.pick({-1ns, 0ns, 0ns, 1ns}), 0ns, longest);
}

/// Also zero, past and never.
Duration Lockstep::any_delay(Draw& draw) const {
  if (draw.one_in(32)) return never;
  if (draw.one_in(16)) return 0ns;
  if (draw.one_in(16)) return -std::min<Duration>(any_duration(draw), 500h);
  return any_duration(draw);
}

Wait Lockstep::any_wait(Draw& draw) {
  Wait wait{any_delay(draw)};
  trace_ << " in " << wait.delay.count();
  if (draw.one_in(2)) return wait;
  wait.clock = draw.pick({steady, wall, boot});
  trace_ << " on clock " << *wait.clock;
  return wait;
}

belfry::AnyTime Lockstep::time_on(ClockIndex clock, Duration delay) const {
  const Duration time = model_.after(clock, delay);
  if (clock == wall) return std::chrono::system_clock::time_point{time};
  if (clock == boot) return belfry::BootClock::time_point{time};
  return belfry::TimePoint{time};
}

void Lockstep::cancel(Serial serial, Draw& draw) {
  trace_ << "cancel #" << serial;
  const belfry::TimerId id = entries_[serial].id;
  const belfry::CancelResult expected = model_.cancel(serial);
  if (entries_[serial].handle.id() && draw.one_in(2)) {
    entries_[serial].handle = {};
    return;
  }
  if (draw.one_in(8)) {
    const belfry::ScopedTimer dropped(timers_, id);
    return;
  }
  const auto result = draw.one_in(4) ? timers_.cancel_and_wait(id) : timers_.cancel(id);
  agree(result == expected, "the result of a cancel");
}

void Lockstep::reset(Serial serial, Draw& draw) {
  trace_ << "reset #" << serial;
  const Wait wait = any_wait(draw);
  const belfry::TimerId id = entries_[serial].id;
  const bool moved = wait.clock ? timers_.reset(id, time_on(*wait.clock, wait.delay))
                                : timers_.reset(id, wait.delay);
  compare_move(serial, moved, model_.reset(serial, wait));
}

void Lockstep::set_interval(Serial serial, Draw& draw) {
  if (entries_[serial].calendar) return;  // it has none
  const Duration interval = std::max(any_duration(draw), 1ns);
  const auto from = draw.pick({belfry::From::now, belfry::From::start});
  trace_ << "set_interval #" << serial << " to " << interval.count()
         << (from == belfry::From::now ? " from now" : " from its start");
  compare_move(serial, timers_.set_interval(entries_[serial].id, interval, from),
               model_.set_interval(serial, interval, from));
}

void Lockstep::compare_move(Serial serial, bool real, bool modelled) {
  agree(real == modelled, "the result of a move");
  if (real) adopt_jitter(serial);
}

void Lockstep::request_stop() {
  trace_ << "request_stop";
  std::exchange(stop_source_, {}).request_stop();
  for (Serial serial = 1; serial < entries_.size(); ++serial) {
    if (!std::exchange(entries_[serial].on_token, false)) continue;
    if (entries_[serial].id) {
      model_.cancel(serial);
    } else {
      model_.reset(serial, {0ns});
    }
  }
}

void Lockstep::expire_guard() {
  trace_ << "expire the guard";
  owner_ = std::make_shared<int>();
  for (Serial serial = 1; serial < entries_.size(); ++serial) {
    if (entries_[serial].guarded) model_.expire_guard(serial);
  }
}

void Lockstep::close_group(Draw& draw) {
  trace_ << "close the group";
  std::size_t cancelled = 0;
  for (Serial serial = 1; serial < entries_.size(); ++serial) {
    if (!std::exchange(entries_[serial].in_group, false)) continue;
    if (model_.cancel(serial) == belfry::CancelResult::cancelled) ++cancelled;
  }
  const belfry::Schedule late = timers_.after(0ns).in(group_);
  if (!draw.one_in(3)) {
    const std::size_t counted = draw.one_in(2) ? group_.close() : group_.close_and_wait();
    agree(counted == cancelled, "the count that a close gives");
  }
  group_ = belfry::TimerGroup(timers_);
  agree(full() || !late.run([] {}), "whether a closed group takes an add");
}

/// Often after a spike, without which there is little to give back.
void Lockstep::trim(Draw& draw) {
  if (max_timers_ == 0 && draw.one_in(4)) {
    std::vector<belfry::TimerId> ids(draw.below(400U));
    trace_ << "a spike of " << ids.size() << ", and ";
    for (belfry::TimerId& id : ids) id = timers_.run_after(any_duration(draw), [] {});
    for (const belfry::TimerId old : ended_ids_) {
      agree(timers_.cancel(old) == belfry::CancelResult::gone, "what an old id reaches");
    }
    draw.shuffle(ids);
    for (const belfry::TimerId id : ids) timers_.cancel(id);
    model_.count_passing(ids.size());
    ended_ids_ = std::move(ids);
  }
  trace_ << "trim";
  timers_.trim();
}

void Lockstep::move_time(Kind kind, Draw& draw) {
  const bool near_correction = kind == Kind::step_wall_clock && draw.one_in(4);
  const Duration wanted = near_correction ? 3h + draw.pick({0ns, 1ns}) : any_duration(draw);
  const Duration duration = std::min(wanted, time_left_);
  time_left_ -= duration;
  if (kind == Kind::advance) return advance(duration);
  if (kind == Kind::stall) return stall(duration);
  if (kind == Kind::suspend) {
    trace_ << "suspend " << duration.count();
    timers_.suspend(duration);
    model_.jump(duration, duration);
  } else {
    const Duration step = draw.one_in(2) ? duration : -duration;
    trace_ << "step_wall_clock " << step.count();
    timers_.step_wall_clock(step);
    model_.jump(step, 0ns);
    adopt_later_draws();
  }
}

void Lockstep::stall(Duration duration) {
  trace_ << " stall " << duration.count();
  timers_.stall(duration);
  model_.stall(duration);
}

/// Returns what `advance` should count.
template <class Call>
std::uint64_t Lockstep::follow_advance(Duration duration, const Call& call) {
  const std::uint64_t before = model_.dispatched();
  model_.begin_advance(duration);
  call();
  if (mismatch_in_callback_) throw Mismatch(*mismatch_in_callback_);
  adopt_later_draws();
  model_.end_advance();
  return model_.dispatched() - before;
}

void Lockstep::advance(Duration duration) {
  trace_ << "advance " << duration.count();
  std::size_t runs = 0;
  const std::uint64_t expected =
      follow_advance(duration, [&] { runs = timers_.advance(duration); });
  agree(runs == expected, "the number of runs that advance gives");
}

void Lockstep::advance_to_next() {
  trace_ << "advance_to_next";
  const std::optional<Duration> wait = model_.next_due();
  agree(same_time(timers_.next_due(), wait), "next_due()");
  if (wait.value_or(never) == never) {
    return agree(!timers_.advance_to_next(), "advance_to_next with no run ahead");
  }
  if (*wait > time_left_) return;
  time_left_ -= *wait;
  follow_advance(*wait, [&] { agree(timers_.advance_to_next(), "advance_to_next's result"); });
}

}  // namespace stress
