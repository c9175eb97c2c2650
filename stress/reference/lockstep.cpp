#include "reference/lockstep.hpp"

#include <algorithm>

namespace stress {

using namespace std::chrono_literals;
using Kind = Step::Kind;

namespace {

std::array<Duration, 3> read_clocks(const belfry::Scheduler& timers) {
  return {timers.now().time_since_epoch(),
          timers.now<std::chrono::system_clock>().time_since_epoch(),
          timers.now<belfry::BootClock>().time_since_epoch()};
}

}  // namespace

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
    : max_timers_(max_timers), timers_({.max_timers = max_timers}), model_(read_clocks(timers_)) {}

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
      return set_interval(serial, draw);
    case Kind::request_stop:
      return request_stop();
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
  if (draw.one_in(8)) {
    const belfry::ScopedTimer dropped(timers_, id);
    return;
  }
  const auto result = draw.one_in(4) ? timers_.cancel_and_wait(id) : timers_.cancel(id);
  agree(result == expected, "the result of a cancel");
}

void Lockstep::reset(Serial serial, Draw& draw) {
  const Duration delay = any_delay(draw);
  trace_ << "reset #" << serial << " to " << delay.count();
  const belfry::TimerId id = entries_[serial].id;
  const bool moved = draw.one_in(2)
                         ? timers_.reset(id, delay)
                         : timers_.reset(id, time_on(draw.pick({steady, wall, boot}), delay));
  compare_move(serial, moved, model_.reset(serial, delay));
}

void Lockstep::set_interval(Serial serial, Draw& draw) {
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

void Lockstep::adopt_jitter(Serial serial) {
  const Entry& entry = entries_[serial];
  if (entry.max_jitter == 0ns || model_.remaining(serial) == never) return;
  const Duration jitter = timers_.remaining(entry.id).value_or(-1ns) - *model_.remaining(serial);
  agree(jitter >= 0ns && jitter <= entry.max_jitter, "the range of the jitter");
  trace_ << ", jitter " << jitter.count();
  model_.set_jitter(serial, jitter);
}

void Lockstep::request_stop() {
  trace_ << "request_stop";
  std::exchange(stop_source_, {}).request_stop();
  for (Serial serial = 1; serial < entries_.size(); ++serial) {
    if (!std::exchange(entries_[serial].on_token, false)) continue;
    if (entries_[serial].id) {
      model_.cancel(serial);
    } else {
      model_.reset(serial, 0ns);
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

void Lockstep::move_time(Kind kind, Draw& draw) {
  const Duration duration = std::min(any_duration(draw), time_left_);
  time_left_ -= duration;
  if (kind == Kind::advance) return advance(duration);
  if (kind == Kind::stall) {
    trace_ << "stall " << duration.count();
    timers_.stall(duration);
    model_.stall(duration);
  } else if (kind == Kind::suspend) {
    trace_ << "suspend " << duration.count();
    timers_.suspend(duration);
    model_.jump(duration, duration);
  } else {
    const Duration step = draw.one_in(2) ? duration : -duration;
    trace_ << "step_wall_clock " << step.count();
    timers_.step_wall_clock(step);
    model_.jump(step, 0ns);
  }
}

void Lockstep::advance(Duration duration) {
  trace_ << "advance " << duration.count();
  const std::uint64_t runs_before = model_.stats().runs;
  model_.begin_advance(duration);
  const std::size_t runs = timers_.advance(duration);
  if (mismatch_in_callback_) throw Mismatch(*mismatch_in_callback_);
  model_.end_advance();
  agree(runs == model_.stats().runs - runs_before, "the number of runs that advance gives");
}

void Lockstep::compare_clocks() const {
  const std::array modelled{model_.now(steady), model_.now(wall), model_.now(boot)};
  agree(read_clocks(timers_) == modelled, "the clocks");
}

void Lockstep::compare_all() const {
  if (mismatch_in_callback_) throw Mismatch(*mismatch_in_callback_);
  compare_clocks();
  agree(timers_.size() == model_.size(), "size()");
  for (Serial serial = 1; serial < entries_.size(); ++serial) {
    const Entry& entry = entries_[serial];
    if (!entry.id) continue;
    const auto real = timers_.remaining(entry.id);
    const auto modelled = model_.remaining(serial);
    agree(modelled == never ? real > std::chrono::years{20} : real == modelled, "remaining()");
    agree(entry.capture.expired() != model_.live(serial), "when the callable is destroyed");
  }
  const auto counts = [](const belfry::Stats& stats) {
    return std::array{stats.added,    stats.finished, stats.cancelled,
                      stats.rejected, stats.runs,     stats.missed};
  };
  agree(counts(timers_.stats()) == counts(model_.stats()), "stats()");
}

}  // namespace stress
