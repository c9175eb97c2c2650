#include "operations/inspect.hpp"

#include <algorithm>
#include <belfry/detail/engine_ref.hpp>
#include <memory>

#include "engine/errors.hpp"
#include "operations/snapshot.hpp"
#include "time/log_scale.hpp"

namespace belfry::detail {
namespace {

/// How long the longest run in progress on a service's own threads has lasted. Given a timer, it
/// looks only at that timer's run.
Duration running_for(const Engine& engine, std::optional<TimerKey> timer) noexcept {
  const Instant now = engine.clocks.now(ClockKind::steady);
  Duration longest{};
  engine.threads->for_each([&](const ThreadState& thread_state) {
    const TimerKey running = thread_state.running.get();
    if (running == TimerKey::none || running != timer.value_or(running)) return;
    longest = std::max(longest, now - thread_state.running_since.get());
  });
  return longest;
}

/// How long a timer's run has waited, or zero. A run that has not been dispatched counts only once
/// its slack is used up.
Duration overdue(const Snapshot& timer, const PerClock<Instant>& now) noexcept {
  if (!timer.state.is_armed() && !timer.state.is(Phase::due)) return {};
  const Duration waited = now[timer.clock()] - timer.state.deadline();
  const bool has_slack = timer.state.is_armed() && !timer.engine.clocks.simulated();
  const Duration slack = has_slack ? log_scale::start_of(timer.traits.slack_step()) : Duration{};
  return waited > slack && timer.is_current() ? waited : Duration::zero();
}

/// While the timer thread keeps up, every overdue run is in the pool's queues or is a Task, so the
/// oldest is quick to find. Returns nothing if it may be elsewhere.
std::optional<Duration> oldest_dispatched(Engine& engine, Driver& driver) noexcept {
  const PerClock<Instant> now = engine.clocks.read_those_in_use();
  Duration oldest{};
  const auto accept = [&](ReadyRun ready) {
    const Snapshot timer(engine, index_of(ready.key));
    if (ready.matches(timer.state)) oldest = std::max(oldest, overdue(timer, now));
    return ready.matches(timer.state);
  };
  if (!driver.show_overdue(std::cref(accept))) return std::nullopt;
  if (!engine.has_made_tasks.load(std::memory_order_relaxed)) return oldest;

  const std::uint32_t end = engine.storage.slots.end();
  for (std::uint32_t page = first_index; page < end; page += elements_per_page) {
    if (engine.storage.tasks_near(SlotIndex{page}).load(std::memory_order_relaxed) == 0) continue;
    for (std::uint32_t i = page; i < page + elements_per_page; ++i)
      oldest = std::max(oldest, overdue({engine, SlotIndex{i}}, now));
  }
  return oldest;
}

// A stuck timer thread does not know what is overdue, so this searches the slots. A healthy service
// soon catches up, which ends the search.
Duration oldest_due(Engine& engine) noexcept {
  constexpr std::uint32_t slots_between_checks = 4096;
  const std::shared_ptr<Driver> driver = engine.driver.lock();
  const PerClock<Instant> now = engine.clocks.read_those_in_use();
  std::optional<Duration> exact;
  Duration oldest{};
  std::uint32_t visited = 0;
  engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    if (driver && visited % slots_between_checks == 0) exact = oldest_dispatched(engine, *driver);
    ++visited;
    oldest = std::max(oldest, overdue({engine, index, slot}, now));
    return !exact;
  });
  return exact.value_or(oldest);
}

/// The time to the run that is ahead, which is negative once that is past.
Duration time_to_run(const Snapshot& timer) noexcept {
  if (timer.state.deadline() == State::after_this_run) return timer.interval();
  const Instant now = timer.now();
  const Duration left = timer.state.deadline() - now;
  return timer.is_due(now) ? std::min(left, Duration::zero()) : left;
}

TimerInfo describe(const Snapshot& timer) noexcept {
  TimerInfo info{timer.engine.id_of(timer.key()), name_of(timer.engine, timer.key())};
  if (timer.state.is(Phase::running)) {
    info.state = TimerInfo::State::running;
    info.time = running_for(timer.engine, timer.key());
  } else if (timer.state.has(Flag::ahead)) {
    const Duration left = time_to_run(timer);
    info.state = left > Duration::zero() ? TimerInfo::State::waiting : TimerInfo::State::due;
    info.time = std::chrono::abs(left);
  }
  return info;
}

}  // namespace

std::optional<Duration> remaining(Engine& engine, TimerId id) noexcept {
  if (!engine.owns(id) || engine.in_forked_child()) return std::nullopt;
  for (Snapshot timer(engine, index_of(key_of(id)));; timer.reload()) {
    if (!timer.state.is_of(key_of(id)) || !timer.state.has(Flag::ahead)) return std::nullopt;
    const Duration left = time_to_run(timer);
    if (timer.is_current()) return std::max(left, Duration::zero());
  }
}

Stats stats(Engine& engine) noexcept {
  if (engine.in_forked_child()) return {};
  Stats total = engine.threads->stats();
  total.oldest_due = oldest_due(engine);
  total.oldest_run = running_for(engine, std::nullopt);
  return total;
}

void inspect(Engine& engine, const std::function<void(const TimerInfo&)>& visit) {
  const EngineRef reference(engine);  // `visit` may destroy the scheduler
  engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    if (engine.in_forked_child()) return false;
    for (Snapshot timer(engine, index, slot); timer.state.live(); timer.reload()) {
      const TimerInfo info = describe(timer);
      if (!timer.is_current()) continue;
      visit(info);
      break;
    }
    return true;
  });
}

}  // namespace belfry::detail
