#include "reference/model.hpp"

#include <algorithm>
#include <utility>
#include <vector>

namespace stress {

using belfry::CancelResult;
using belfry::Repeat;
using namespace std::chrono_literals;

namespace {

Duration plus(Duration time, Duration delay) {
  return time == never || delay == never ? never : time + delay;
}

/// The system time is corrected when it is set back by more than this.
constexpr Duration largest_small_step = 3h;

}  // namespace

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

// ---- Calls ----

Serial Model::add(const Spec& spec) {
  ++stats_.added;
  const Serial serial = ++last_serial_;
  Timer& timer = timers_[serial];
  static_cast<Spec&>(timer) = spec;
  if (spec.reusable) timer.phase = Phase::idle;
  place_first(timer, spec.first);
  file(serial);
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
  if (timer.first_delay) return arm(serial, *timer.first_delay);
  if (!wake(serial)) return false;
  move(serial, timer.first);
  place_first(timer, timer.first);
  return true;
}

bool Model::arm(Serial serial, Duration delay) { return wake(serial) && reset(serial, delay); }

bool Model::again(Serial serial, Duration delay) {
  const Timer& timer = timers_.at(serial);
  if (!timer.reusable) return reset(serial, delay);
  return timer.phase != Phase::disarmed && arm(serial, delay);
}

CancelResult Model::disarm(Serial serial) {
  if (!live(serial)) return CancelResult::gone;
  Phase& phase = timers_.at(serial).phase;
  if (phase == Phase::idle) return CancelResult::gone;
  if (phase == Phase::pending) {
    unfile(serial);
    phase = Phase::idle;
    return CancelResult::cancelled;
  }
  if (phase != Phase::cut) phase = Phase::disarmed;
  return CancelResult::running;
}

bool Model::reset(Serial serial, Duration delay) {
  const Timer* const timer = with_run_ahead(serial);
  return timer != nullptr && move(serial, after(timer->clock, delay));
}

bool Model::refresh(Serial serial) {
  const Timer* const timer = with_run_ahead(serial);
  return timer != nullptr && timer->interval && reset(serial, *timer->interval);
}

bool Model::set_interval(Serial serial, Duration interval, belfry::From from) {
  if (with_run_ahead(serial) == nullptr) return false;
  Timer& timer = timers_.at(serial);
  const Duration old = std::exchange(timer.interval, interval).value_or(never);
  if (from == belfry::From::now || old == never) return reset(serial, interval);
  if (!timer.deadline) return true;  // a fixed delay starts when this run ends
  return move(serial, plus(*timer.deadline, interval - old));
}

bool Model::move(Serial serial, Duration wanted) {
  unfile(serial);
  Timer& timer = timers_.at(serial);
  timer.deadline = timer.point = std::max(wanted, now(timer.clock));
  timer.jitter = 0ns;
  timer.moved_since = true;
  file(serial);
  return true;
}

void Model::set_jitter(Serial serial, Duration jitter) {
  unfile(serial);
  timers_.at(serial).jitter = jitter;
  file(serial);
}

void Model::expire_guard(Serial serial) {
  if (live(serial)) timers_.at(serial).guard_expired = true;
}

// ---- The maps ----

void Model::file(Serial serial) {
  Timer& timer = timers_.at(serial);
  if (timer.phase != Phase::pending) return;
  waiting_[timer.clock][{plus(*timer.deadline, timer.jitter), serial}] = &timer;
  collect();
}

void Model::unfile(Serial serial) {
  Timer& timer = timers_.at(serial);
  if (timer.phase != Phase::pending) return;
  ++timer.ticket;
  timer.handed = false;
  if (timer.turn) due_.erase(*std::exchange(timer.turn, std::nullopt));
  waiting_[timer.clock].erase({plus(timer.deadline.value_or(never), timer.jitter), serial});
}

void Model::end(Serial serial, std::uint64_t& counter) {
  unfile(serial);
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
  const bool on_grid =
      timer.repeat == Repeat::skip_missed && timer.last_point && !timer.moved_since;
  if (!timer.calendar && !on_grid) return;
  const std::optional<Duration> next = first_after_correction(timer);
  if (!next) return end(serial, stats_.cancelled);
  move(serial, *next);
  timer.moved_since = false;
}

std::optional<Duration> Model::first_after_correction(const Timer& timer) const {
  const auto first_after = [&](Duration time) -> std::optional<Duration> {
    if (timer.calendar) return timer.calendar(time);
    const Duration period = *timer.interval;
    return time + period - ((time - timer.point) % period + period) % period;
  };
  const std::optional<Duration> next = first_after(now(wall));
  return next && next == timer.last_point ? first_after(*next) : next;
}

/// Whether the time was corrected between the deadline of the timer's run and now.
bool Model::corrected_since_due(const Timer& timer) const {
  return timer.point - now(timer.clock) > largest_small_step;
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
  unfile(serial);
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

void Model::drop(Claim claim) {
  if (!valid(claim)) return;
  ++stats_.missed;
  take_turn(claim.serial);
  end_turn(claim.serial, stats_.cancelled);
}

Model::Tick Model::start(Serial serial) {
  if (live(serial) && timers_.at(serial).via) {
    agree(std::exchange(called_, std::nullopt) == serial, "a timer ran without a valid Task");
  } else {
    take_due(serial);
  }
  Timer& timer = timers_.at(serial);
  ++stats_.runs;
  const Duration late = std::max(now(timer.clock) - *timer.deadline - timer.jitter, 0ns);
  return {now(steady) - late, ++timer.runs, take_turn(serial)};
}

/// Returns how many later points of the grid are reached.
std::uint64_t Model::take_turn(Serial serial) {
  unfile(serial);
  Timer& timer = timers_.at(serial);
  timer.phase = ++timer.turns == timer.at_most ? Phase::last : Phase::running;
  if (timer.reusable && !timer.repeat) timer.phase = Phase::resting;
  timer.last_point = timer.point;
  timer.moved_since = false;
  return plan_next_run(timer);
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

std::uint64_t Model::plan_next_run(Timer& timer) {
  timer.deadline.reset();
  if (!timer.repeat || timer.repeat == Repeat::fixed_delay) return 0;
  if (timer.repeat == Repeat::skip_missed && corrected_since_due(timer)) {
    timer.deadline = timer.point = *first_after_correction(timer);
    return 0;
  }
  const Duration period = *timer.interval;
  const auto reached = std::max(now(timer.clock) - timer.point, 0ns) / period;
  const auto skipped = timer.repeat == Repeat::skip_missed ? reached : 0;
  stats_.missed += static_cast<std::uint64_t>(skipped);
  timer.deadline = timer.point += (skipped + 1) * period;
  return static_cast<std::uint64_t>(reached);
}

void Model::stop(Serial serial) {
  Timer& timer = timers_.at(serial);
  if (timer.reusable) disarm(serial);
  if (timer.phase == Phase::running) timer.phase = Phase::last;
}

void Model::finish(Serial serial) { end_turn(serial, stats_.finished); }

void Model::end_turn(Serial serial, std::uint64_t& if_last) {
  Timer& timer = timers_.at(serial);
  if (timer.phase == Phase::last) return end(serial, if_last);
  if (timer.phase == Phase::cut) return end(serial, stats_.cancelled);
  if (timer.phase != Phase::running) {
    timer.phase = Phase::idle;
    return;
  }
  if (!timer.deadline && timer.calendar) {
    timer.deadline = corrected_since_due(timer) ? first_after_correction(timer)
                                                : timer.calendar(std::max(timer.point, now(wall)));
    if (!timer.deadline) return end(serial, if_last);
    timer.point = *timer.deadline;
  }
  if (!timer.deadline) timer.deadline = after(timer.clock, *timer.interval);
  timer.phase = Phase::pending;
  file(serial);
}

}  // namespace stress
