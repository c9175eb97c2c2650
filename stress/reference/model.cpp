// The part of Model that answers questions, and follows the calls on timers.

#include "reference/model.hpp"

#include <algorithm>
#include <utility>

namespace stress {

using belfry::CancelResult;
using belfry::Repeat;
using namespace std::chrono_literals;

// ---- Questions ----

Duration Model::after(ClockIndex clock, Duration delay) const { return plus(now(clock), delay); }

const Model::Timer* Model::with_run_ahead(Serial serial) const {
  const auto found = timers_.find(serial);
  if (found == timers_.end()) return nullptr;
  const Phase phase = found->second.phase;
  return phase == Phase::pending || phase == Phase::running ? &found->second : nullptr;
}

std::optional<Duration> Model::remaining(Serial serial) const {
  const Timer* const timer = with_run_ahead(serial);
  if (timer == nullptr) return std::nullopt;
  if (timer->turn || timer->handed) return 0ns;
  if (!timer->deadline) return timer->interval.value_or(0ns);  // a calendar has none
  return std::max(plus(*timer->deadline, timer->jitter - now(timer->clock)), 0ns);
}

Model::Info Model::info(Serial serial) const {
  using State = belfry::TimerInfo::State;
  const Timer& timer = timers_.at(serial);
  if (timer.phase == Phase::idle) return {State::idle, 0ns};
  if (timer.phase != Phase::pending) return {State::running, 0ns};
  if (!timer.turn && !timer.handed) return {State::waiting, *remaining(serial)};
  return {State::due, std::max(now(timer.clock) - *timer.deadline - timer.jitter, 0ns)};
}

std::optional<Duration> Model::next_due() const {
  if (!due_.empty()) return 0ns;
  const bool any = std::ranges::any_of(waiting_, [](const auto& map) { return !map.empty(); });
  return any ? std::optional(next_wait().value_or(never)) : std::nullopt;
}

std::optional<Duration> Model::next_wait() const {
  std::optional<Duration> least;
  for (const ClockIndex clock : {steady, wall, boot}) {
    if (waiting_[clock].empty()) continue;
    const Duration wait = plus(waiting_[clock].begin()->first.first, -now(clock));
    if (wait < least.value_or(never)) least = wait;
  }
  return least;
}

bool Model::in_doubt() const {
  return std::ranges::any_of(
      due_, [this](const auto& due) { return timers_.at(due.second).guard_expired; });
}

bool Model::too_close_to_call(Serial serial, Duration delay) const {
  const Timer* const timer = with_run_ahead(serial);
  if (timer == nullptr) return false;
  const Duration left = *remaining(serial);
  if (!timer->deadline || timer->promise == Promise::or_sooner) {
    if (timer->max_jitter > 0ns &&
        (timer->calendar || plus(std::max(delay, 0ns), timer->max_jitter) >= *timer->interval))
      return true;
    if (!timer->deadline) return false;
  }
  return left >= std::max(delay, 0ns) && left <= plus(std::max(delay, 0ns), timer->max_jitter);
}

bool Model::due_within(Serial serial, Duration delay) const {
  const std::optional<Duration> left = remaining(serial);
  return left && timers_.at(serial).deadline && *left < delay;
}

bool Model::promised(Serial serial) const {
  const Timer* const timer = with_run_ahead(serial);
  return timer != nullptr && timer->promise != Promise::none;
}

bool Model::arm_keeps_run(Serial serial) const {
  const Timer* const timer = with_run_ahead(serial);
  if (timer == nullptr || !timer->calendar) return false;
  return timer->turn || timer->handed || timer->deadline.value_or(never) <= now(wall);
}

// ---- Calls ----

Serial Model::add(const Spec& spec) {
  ++stats_.added;
  const Serial serial = ++last_serial_;
  Timer& timer = timers_[serial];
  static_cast<Spec&>(timer) = spec;
  timer.own_clock = spec.clock;
  if (spec.reusable) timer.phase = Phase::idle;
  place_first(timer, spec.first);
  enqueue(serial);
  return serial;
}

void Model::place_first(Timer& timer, Duration first) const {
  timer.deadline = std::max(first, now(timer.clock));
  timer.point = first;
  // Points from before the timer existed were not missed.
  if (timer.repeat == Repeat::skip_missed && first != never) {
    timer.point = *timer.deadline - (*timer.deadline - first) % *timer.interval;
  }
}

void Model::count_passing(std::size_t timers) {
  stats_.added += timers;
  stats_.cancelled += timers;
}

CancelResult Model::cancel(Serial serial) {
  if (!live(serial)) return CancelResult::gone;
  Phase& phase = timers_.at(serial).phase;
  if (phase < Phase::running) {
    end(serial, stats_.cancelled);
    return CancelResult::cancelled;
  }
  if (phase != Phase::last) phase = Phase::cut;
  return CancelResult::running;
}

/// Gives a belfry::Timer a run ahead, for a move to place. False if it has ended.
bool Model::wake(Serial serial) {
  if (!live(serial) || timers_.at(serial).phase == Phase::cut) return false;
  Phase& phase = timers_.at(serial).phase;
  phase = phase < Phase::running ? Phase::pending : Phase::running;
  return true;
}

bool Model::arm(Serial serial) {
  if (!live(serial)) return false;
  Timer& timer = timers_.at(serial);
  if (timer.starts_by_interval) return arm(serial, {timer.interval.value_or(0ns)});
  if (timer.first_delay) return arm(serial, {*timer.first_delay});
  if (timer.calendar) return arm_by_calendar(serial);
  if (!wake(serial)) return false;
  const Duration late = now(timer.clock) - timer.first;
  if (timer.repeat && timer.last_point && late >= 0ns) {
    move(serial, now(timer.clock) + *timer.interval - late % *timer.interval);
  } else {
    move(serial, timer.first);
    place_first(timer, timer.first);
  }
  return true;
}

bool Model::arm_by_calendar(Serial serial) {
  if (timers_.at(serial).phase == Phase::cut) return false;
  if (arm_keeps_run(serial)) return true;
  const std::optional<Duration> next = next_by_rule(timers_.at(serial), now(wall));
  wake(serial);
  if (next) {
    follow_rule(serial, *next);
  } else {
    disarm(serial);
  }
  return true;
}

/// Puts the next run where the timer's own calendar or grid says, which does not count as a move.
void Model::follow_rule(Serial serial, Duration next) {
  move(serial, next);
  timers_.at(serial).moved_since = false;
  timers_.at(serial).earliest_answer = next;
}

/// Its calendar has no further time. That ends a plain timer, and leaves a belfry::Timer idle.
void Model::run_out(Serial serial, std::uint64_t& counter) {
  if (!timers_.at(serial).reusable) return end(serial, counter);
  disarm(serial);
}

bool Model::arm(Serial serial, Wait wait) { return wake(serial) && reset(serial, wait); }

bool Model::arm_within(Serial serial, Wait wait) {
  if (!live(serial)) return false;
  Timer& timer = timers_.at(serial);
  const bool open_ended =
      timer.phase == Phase::running && (!timer.deadline || timer.promise == Promise::or_sooner);
  if (!due_within(serial, wait.delay) && !arm(serial, wait)) return false;
  if (timer.phase == Phase::running) {
    timer.promise = open_ended ? Promise::or_sooner : Promise::this_run;
  }
  return true;
}

bool Model::again(Serial serial, Wait wait) {
  const Timer& timer = timers_.at(serial);
  if (!timer.reusable) return reset(serial, wait);
  if (promised(serial)) return arm_within(serial, wait);
  return timer.phase != Phase::disarmed && arm(serial, wait);
}

CancelResult Model::disarm(Serial serial) {
  if (!live(serial)) return CancelResult::gone;
  Phase& phase = timers_.at(serial).phase;
  if (phase == Phase::idle) return CancelResult::gone;
  timers_.at(serial).promise = Promise::none;
  if (phase == Phase::pending) {
    dequeue(serial);
    phase = Phase::idle;
    return CancelResult::cancelled;
  }
  if (phase != Phase::cut) phase = Phase::disarmed;
  return CancelResult::running;
}

bool Model::reset(Serial serial, Wait wait) {
  const Timer* const timer = with_run_ahead(serial);
  if (timer == nullptr) return false;
  const bool repeats = timer->repeat || timer->calendar;
  const ClockIndex clock = repeats ? timer->own_clock : wait.clock.value_or(timer->own_clock);
  return move(serial, after(clock, wait.delay), clock);
}

bool Model::refresh(Serial serial) {
  const Timer* const timer = with_run_ahead(serial);
  return timer != nullptr && timer->interval && reset(serial, {*timer->interval});
}

bool Model::set_interval(Serial serial, Duration interval, belfry::From from) {
  if (!live(serial)) return false;
  Timer& timer = timers_.at(serial);
  if (timer.phase == Phase::last || timer.phase == Phase::cut) return false;
  const Duration old = std::exchange(timer.interval, interval).value_or(never);
  if (with_run_ahead(serial) == nullptr) return true;
  if (from == belfry::From::now || old == never) return reset(serial, {interval});
  if (!timer.deadline) return true;  // a fixed delay starts when this run ends
  const Duration on_own_clock = plus(*timer.deadline, now(timer.own_clock) - now(timer.clock));
  return move(serial, plus(on_own_clock, interval - old));
}

/// With no `clock`, the time is on the timer's own.
bool Model::move(Serial serial, Duration wanted, std::optional<ClockIndex> clock) {
  dequeue(serial);
  Timer& timer = timers_.at(serial);
  timer.clock = clock.value_or(timer.own_clock);
  timer.promise = Promise::none;
  timer.deadline = timer.point = std::max(wanted, now(timer.clock));
  timer.jitter = 0ns;
  timer.held_until = Duration::min();
  timer.moved_since = true;
  enqueue(serial);
  return true;
}

void Model::set_jitter(Serial serial, Duration jitter) {
  dequeue(serial);
  timers_.at(serial).jitter = jitter;
  enqueue(serial);
}

void Model::set_drawn_in_run(Serial serial, Duration due) {
  const Timer* const timer = with_run_ahead(serial);
  if (timer != nullptr && timer->deadline) set_drawn(serial, due, {});
}

void Model::note_undrawn(Serial serial) {
  const Timer& timer = timers_.at(serial);
  if (timer.max_jitter > 0ns && timer.deadline != never) undrawn_.push_back(serial);
}

void Model::set_drawn(Serial serial, Duration due, Duration answer) {
  dequeue(serial);
  Timer& timer = timers_.at(serial);
  if (timer.calendar && !timer.moved_since) {
    agree(answer >= timer.earliest_answer, "a time of a calendar is run for again or too late");
    agree(answer <= *timer.deadline, "jitter skipped a time of a calendar");
    timer.deadline = timer.point = answer;
  }
  timer.jitter = due - *timer.deadline;
  agree(timer.jitter >= 0ns && timer.jitter <= timer.max_jitter, "the jitter of a later run");
  enqueue(serial);
}

void Model::expire_guard(Serial serial) {
  if (live(serial)) timers_.at(serial).guard_expired = true;
}

// ---- The maps ----

void Model::enqueue(Serial serial) {
  Timer& timer = timers_.at(serial);
  if (timer.phase != Phase::pending) return;
  waiting_[timer.clock][{plus(*timer.deadline, timer.jitter), serial}] = &timer;
  collect();
}

void Model::dequeue(Serial serial) {
  Timer& timer = timers_.at(serial);
  if (timer.phase != Phase::pending) return;
  ++timer.ticket;
  timer.handed = false;
  if (timer.turn) due_.erase(*std::exchange(timer.turn, std::nullopt));
  waiting_[timer.clock].erase({plus(timer.deadline.value_or(never), timer.jitter), serial});
}

void Model::end(Serial serial, std::uint64_t& counter) {
  dequeue(serial);
  timers_.erase(serial);
  ++counter;
}

void Model::collect() {
  for (const ClockIndex clock : {steady, wall, boot}) {
    auto& waiting = waiting_[clock];
    while (!waiting.empty() && waiting.begin()->first.first <= now(clock)) {
      const auto [deadline, serial] = waiting.begin()->first;
      Timer& timer = *waiting.begin()->second;
      timer.turn = Turn{jumps_, now(steady) - (now(clock) - deadline), serial};
      timer.due_since = dispatched_;
      due_[*timer.turn] = serial;
      waiting.erase(waiting.begin());
    }
  }
}

}  // namespace stress
