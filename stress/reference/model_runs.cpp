// The part of Model that moves the clocks, and follows the runs.

#include <algorithm>
#include <utility>
#include <vector>

#include "reference/model.hpp"

namespace stress {

using belfry::Repeat;
using namespace std::chrono_literals;

// ---- Time ----

void Model::stall(Duration duration) {
  for (Duration& time : now_) time += duration;
  collect();
}

void Model::jump(Duration wall_step, Duration boot_step) {
  now_[wall] += wall_step;
  now_[boot] += boot_step;
  ++jumps_;
  collect();
  ++jumps_;
  if (wall_step >= -largest_small_step) return;
  std::vector<Serial> waiting;
  for (const auto& [key, timer] : waiting_[wall]) waiting.push_back(key.second);
  for (const Serial serial : waiting) correct(serial);
}

/// The system time was wrong, and has been set back. A run that is due stays so.
void Model::correct(Serial serial) {
  Timer& timer = timers_.at(serial);
  // A point that is past keeps its run, which only jitter holds back.
  const bool on_grid =
      timer.repeat == Repeat::skip_missed && timer.last_point && timer.point > now(wall);
  if (timer.moved_since || (!timer.calendar && !on_grid)) return;
  const std::optional<Duration> next = ask_with_retries(timer, now(wall)).time;
  if (!next) return run_out(serial, stats_.cancelled);
  follow_rule(serial, *next);
  note_undrawn(serial);
}

/// The first time of its calendar or grid after `present`, but for the one that it last ran for.
std::optional<Duration> Model::next_by_rule(const Timer& timer, Duration present) {
  const auto first_after = [&](Duration time) -> std::optional<Duration> {
    if (timer.calendar) return timer.calendar(time);
    const Duration period = *timer.interval;
    return time + period - ((time - timer.point) % period + period) % period;
  };
  std::optional<Duration> next = first_after(present);
  while (next && (next == timer.last_point || (timer.calendar && next == timer.last_own_point))) {
    next = first_after(*next);
  }
  return next;
}

/// Only the first bad answer is reported.
Model::Answer Model::ask_with_retries(const Timer& timer, Duration after) {
  for (const Duration offset : std::array<Duration, 6>{0s, 1s, 1min, 1h, 2h, 24h}) {
    try {
      return {next_by_rule(timer, after + offset)};
    } catch (const BadAnswer&) {
      if (offset == 0s) ++errors_;
    }
  }
  return {std::nullopt, true};
}

/// Whether the time was corrected between the deadline of the timer's run and `present`.
bool Model::corrected_since_due(const Timer& timer, Duration present) {
  return *timer.last_point - present > largest_small_step;
}

void Model::begin_advance(Duration duration) { target_ = now(steady) + duration; }

void Model::end_advance() {
  agree(!reach_next_run(), "advance left a due timer unrun");
  stall(std::max(target_ - now(steady), 0ns));
}

/// Moves the clocks until something must run. False if nothing does within this advance.
bool Model::reach_next_run() {
  for (;;) {
    for (const auto& [turn, serial] : due_) {
      if (within_advance(turn) && !timers_.at(serial).guard_expired) return true;
    }
    for (auto next = due_.begin(); next != due_.end();) {
      const auto [turn, serial] = *next++;
      if (within_advance(turn)) end(serial, stats_.cancelled);
    }
    const std::optional<Duration> wait = next_wait();
    if (!wait || *wait > target_ - now(steady)) return false;
    stall(*wait);
  }
}

// ---- Runs ----

/// `advance` has come to this timer.
void Model::take_due(Serial serial) {
  agree(reach_next_run(), "a timer ran when none was due");
  agree(live(serial), "a timer ran after its end");
  Timer& timer = timers_.at(serial);
  agree(timer.turn && within_advance(*timer.turn), "a timer ran that was not due");
  agree(!timer.guard_expired, "a timer ran without its guard");
  check_order(timer);
  dequeue(serial);
  ++dispatched_;
}

Model::Claim Model::hand_over(Serial serial) {
  take_due(serial);
  Timer& timer = timers_.at(serial);
  timer.handed = true;
  return {serial, timer.ticket};
}

bool Model::valid(Claim claim) const {
  return live(claim.serial) && timers_.at(claim.serial).ticket == claim.ticket;
}

void Model::begin_call(Claim claim) {
  if (valid(claim)) called_ = claim.serial;
}

void Model::drop(Claim claim, std::uint64_t missed) {
  if (!valid(claim)) return;
  ++stats_.missed;
  take_turn(claim.serial, missed);
  end_turn(claim.serial, stats_.cancelled);
}

Model::Tick Model::start(Serial serial, std::uint64_t missed) {
  if (live(serial) && timers_.at(serial).via) {
    agree(std::exchange(called_, std::nullopt) == serial, "a timer ran without a valid Task");
  } else {
    take_due(serial);
  }
  Timer& timer = timers_.at(serial);
  ++stats_.runs;
  const Duration late = std::max(now(timer.clock) - *timer.deadline - timer.jitter, 0ns);
  return {now(steady) - late, ++timer.runs, take_turn(serial, missed)};
}

/// Returns how many later points of the grid are reached.
std::uint64_t Model::take_turn(Serial serial, std::uint64_t missed) {
  dequeue(serial);
  Timer& timer = timers_.at(serial);
  timer.phase = ++timer.turns == timer.at_most ? Phase::last : Phase::running;
  if (timer.reusable && !timer.repeat && !timer.calendar) timer.phase = Phase::resting;
  timer.last_point = timer.point;
  if (!timer.moved_since) timer.last_own_point = timer.point;
  timer.moved_since = false;
  timer.held_until = std::max(timer.held_until, *timer.deadline + timer.jitter);
  timer.held_for =
      std::min(timer.held_until - *timer.deadline, std::max(timer.held_for, timer.jitter));
  timer.jitter = 0ns;
  return plan_next_run(timer, missed);
}

// A run that is made up has an old deadline but has only just been armed. The contract lets it go
// either before or behind those that were due already.
void Model::check_order(const Timer& timer) const {
  for (const auto& [turn, serial] : due_) {
    const Timer& other = timers_.at(serial);
    if (other.guard_expired || !within_advance(turn)) continue;
    agree(other.priority <= timer.priority, "a timer ran before one of a higher priority");
    const bool earlier = turn < *timer.turn && other.due_since <= timer.due_since;
    agree(other.priority < timer.priority || !earlier, "a timer ran before one that was due first");
  }
}

std::uint64_t Model::plan_next_run(Timer& timer, std::uint64_t missed) {
  timer.deadline.reset();
  if (!timer.repeat || timer.repeat == Repeat::fixed_delay) return 0;
  const Duration present = now(timer.clock) - timer.held_for;
  if (timer.repeat == Repeat::skip_missed && corrected_since_due(timer, present)) {
    timer.deadline = timer.point = *next_by_rule(timer, present);
    return 0;
  }
  const Duration period = *timer.interval;
  const auto reached_after = [&](Duration jitter) {
    return std::max(now(timer.clock) - timer.point - jitter, 0ns) / period;
  };
  const auto reached = std::clamp(static_cast<Duration::rep>(missed),
                                  reached_after(timer.max_jitter), reached_after(timer.held_for));
  const auto skipped = timer.repeat == Repeat::skip_missed ? reached : 0;
  stats_.missed += static_cast<std::uint64_t>(skipped);
  timer.deadline = timer.point += (skipped + 1) * period;
  return static_cast<std::uint64_t>(reached);
}

void Model::stop(Serial serial) {
  Timer& timer = timers_.at(serial);
  if (promised(serial)) {
    timer.promise = Promise::this_run;
    return;
  }
  if (timer.reusable) disarm(serial);
  if (timer.phase == Phase::running) timer.phase = Phase::last;
}

void Model::finish(Serial serial) { end_turn(serial, stats_.finished); }

void Model::end_turn(Serial serial, std::uint64_t& if_last) {
  Timer& timer = timers_.at(serial);
  const Promise promise = std::exchange(timer.promise, Promise::none);
  if (timer.phase == Phase::last) return end(serial, if_last);
  if (timer.phase == Phase::cut) return end(serial, stats_.cancelled);
  if (timer.phase != Phase::running) {
    timer.phase = Phase::idle;
    return;
  }
  timer.phase = Phase::pending;
  timer.held_until = std::min(timer.held_until, now(timer.clock));  // if the clock was set back
  if (!timer.deadline || promise == Promise::or_sooner) {
    const Answer next =
        timer.calendar ? ask_after_run(timer) : Answer{after(timer.clock, *timer.interval)};
    if (!timer.deadline && !next.time) {
      return run_out(serial, next.bad ? stats_.cancelled : if_last);
    }
    if (!timer.deadline || next.time.value_or(never) < *timer.deadline) {
      timer.deadline = timer.point = *next.time;
      timer.moved_since = false;
    }
  }
  enqueue(serial);
  note_undrawn(serial);
}

/// The latest time that the calendar may give. The time that jitter took is not lateness, and the
/// library may allow for as much as it could have drawn.
Model::Answer Model::ask_after_run(Timer& timer) {
  const auto ask = [&](Duration jitter) {
    const Duration present = now(wall) - jitter;
    const bool corrected = corrected_since_due(timer, present);
    return ask_with_retries(timer, corrected ? present : std::max(*timer.last_point, present));
  };
  if (timer.max_jitter > 0ns) timer.earliest_answer = ask(timer.max_jitter).time.value_or(never);
  return ask(timer.held_for);
}

}  // namespace stress
