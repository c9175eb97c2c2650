#include "engine/inspect.hpp"

#include <optional>

#include "engine/errors.hpp"
#include "engine/pinned.hpp"

namespace belfry::detail {
namespace {

/// How long the longest run on a service's own thread has lasted: of that timer or, given none,
/// any.
Duration running_for(const Engine& engine, std::optional<TimerKey> timer) noexcept {
  const Instant now = engine.clocks.now(ClockKind::steady);
  Duration longest{};
  engine.callers.for_each([&](const Caller& record) {
    const TimerKey running = record.running.get();
    if (running == TimerKey::none || running != timer.value_or(running)) return;
    longest = larger(longest, now - record.running_since.get());
  });
  return longest;
}

/// How long the timer in this slot has been overdue, beyond any slack. It takes no pin, so it looks
/// twice for the same timer.
std::optional<Duration> overdue(const Slot& slot, const PerClock<Instant>& now) noexcept {
  const Control before = slot.control();
  if (!before.live()) return std::nullopt;
  const State state = slot.state();
  const Traits traits = slot.traits();
  const Control after = slot.control();
  if (!state.waiting() || !after.live() || after.generation() != before.generation())
    return std::nullopt;
  const Duration waited = now[traits.clock()] - state.deadline();
  return state.is(Phase::ready) || waited > traits.slack() ? std::optional(waited) : std::nullopt;
}

/// While the timer thread keeps up and no Task is out, what is overdue is at the front of the
/// pool's queues. Empty if it may be elsewhere.
std::optional<Duration> oldest_queued(const Engine& engine, const Driver& driver) noexcept {
  const PerClock<Instant> now = engine.clocks.read_those_in_use();
  if (!engine.doorbell.undisturbed(now) && !driver.just_rested(now[ClockKind::steady]))
    return std::nullopt;
  if (engine.open_tasks.load(std::memory_order_relaxed) != 0) return std::nullopt;
  Duration oldest{};
  const auto accept = [&](DueRun run) {
    const Slot& slot = engine.storage.slots[index_of(run.key)];
    const State state = slot.state();
    if (!state.is(Phase::ready) || state.deadline() != run.deadline) return false;
    oldest = larger(oldest, overdue(slot, now).value_or(Duration::zero()));
    return true;
  };
  return driver.offer_queued(std::cref(accept)) ? std::optional(oldest) : std::nullopt;
}

// The slots know even what a stuck timer thread does not. A healthy service soon catches up, which
// ends the search.
Duration oldest_due(Engine& engine) noexcept {
  constexpr std::uint32_t slots_between_checks = 4096;
  const std::shared_ptr<Driver> driver = engine.driver.lock();
  const PerClock<Instant> now = engine.clocks.read_those_in_use();
  std::optional<Duration> known;
  Duration oldest{};
  std::uint32_t visited = 0;
  engine.storage.for_each_slot([&](SlotIndex /*index*/, const Slot& slot) {
    if (driver && visited++ % slots_between_checks == 0) known = oldest_queued(engine, *driver);
    oldest = larger(oldest, overdue(slot, now).value_or(Duration::zero()));
    return !known;
  });
  return known.value_or(oldest);
}

std::optional<TimerInfo> describe(const Pinned& timer) noexcept {
  using Shown = TimerInfo::State;
  const State state = timer.slot.state();
  TimerInfo info{timer.engine.id_of(timer.key), name_of(timer)};
  if (state.in_run()) {
    info.state = Shown::running;
    info.time = running_for(timer.engine, timer.key);
  } else if (state.ending()) {
    return std::nullopt;
  } else if (state.has_run_ahead()) {
    const Duration left = state.has_only_a_delay() ? state.delay() : state.deadline() - timer.now();
    const bool stays_due = state.is(Phase::ready) && timer.traits.clock() != ClockKind::steady;
    info.state = left > Duration::zero() && !stays_due ? Shown::waiting : Shown::due;
    info.time = info.state == Shown::waiting ? left : larger(-left, Duration::zero());
  }
  return info;
}

}  // namespace

Stats stats(Engine& engine) noexcept {
  if (engine.inert()) return {};
  Stats total = engine.callers.stats();
  total.oldest_due = oldest_due(engine);
  total.oldest_run = running_for(engine, std::nullopt);
  return total;
}

void inspect(Engine& engine, const std::function<void(const TimerInfo&)>& visit) {
  using Result = std::optional<TimerInfo>;
  engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    if (!slot.control().live()) return true;
    const Result info = with_call(engine, Held::yes, Result{}, [&](CallGuard& call) {
      return with_pin(call, index, slot, Result{}, describe);
    });
    if (info) visit(*info);
    return true;
  });
}

}  // namespace belfry::detail
