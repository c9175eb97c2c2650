#include <algorithm>
#include <belfry/tick.hpp>
#include <memory>
#include <optional>

#include "engine/error_line.hpp"
#include "engine/steps.hpp"
#include "slots/interval_lock.hpp"

namespace belfry::detail {

/// A run that has won its start.
struct Engine::Started {
  Turn turn;
  Duration lateness;
  Instant now;
};

[[gnu::flatten]] bool Engine::run(DueRun due) noexcept {
  return with_timer(id_of(due.key), false, [=, this](Pinned& timer) {
    const std::optional<Started> started = start(timer, due.deadline, State::last());
    if (!started) return false;
    const bool ran = invoke(timer, *started);
    if (inert()) [[unlikely]]
      return ran;  // the callback forked, and this is the child
    if (!ran) cancel(timer);
    finish(timer, ran);
    return ran;
  });
}

void Engine::skip(DueRun due) noexcept {
  with_timer(id_of(due.key), false, [&](Pinned& timer) {
    const std::optional<Started> started = start(timer, due.deadline, State::dying());
    if (!started) return false;
    timer.caller.counters.missed.add(1 + started->turn.skipped);
    finish(timer, false);
    return true;
  });
}

/// Takes the step out of Ready(deadline): to Running, or to `if_last` on the timer's last turn.
/// It is taken at the last moment, so a timer that waits for a worker can still be cancelled.
inline std::optional<Engine::Started> Engine::start(Pinned& timer, Instant deadline,
                                                    State if_last) noexcept {
  const ClockKind clock = timer.traits.clock();
  const Instant due = timer.due_time(deadline);
  if (!gate_.spares(clock, due)) [[unlikely]]
    return std::nullopt;  // the stop's sweep ends it

  Extras* const extras = timer.extras();
  // A one-shot counts nothing, but a refresh may have made it due by an interval not yet in force.
  std::optional<IntervalLock> lock;
  if ((extras && extras->repeats()) || timer.slot.control().locked()) lock.emplace(timer.slot);
  const Instant now = clocks_.now(clock);
  const Turn turn = extras ? extras->next_turn(deadline, timer.slot.interval(), now) : Turn{};
  State to = turn.state.is_running() ? turn.state : if_last;
  if (to.is_running() && gate_.closed()) to = State::cut();

  State from = State::ready(deadline);
  if (!timer.slot.step(from, to)) return std::nullopt;
  if (extras != nullptr) extras->take_turn();
  return Started{turn, larger(now - due, Duration::zero()), now};
}

/// False if the guard has expired.
inline bool Engine::invoke(Pinned& timer, const Started& started) noexcept {
  const Frame frame(serial(), timer.key);
  Extras* const extras = timer.extras();
  const bool guarded = extras != nullptr && extras->guarded();
  const std::shared_ptr<const void> owner = guarded ? extras->ties().guard.lock() : nullptr;
  if (guarded && owner.use_count() == 0) return false;

  Tick tick(*this, id_of(timer.key));
  const bool on_steady = timer.traits.clock() == ClockKind::steady;
  const Instant now = on_steady ? started.now : clocks_.now(ClockKind::steady);
  tick.deadline_ = TimePoint{(now - started.lateness).time_since_epoch()};
  if (extras != nullptr) {
    tick.count_ = extras->count_run();
    tick.missed_ = started.turn.reached;
    tick.repeats_ = extras->repeats();
    timer.caller.counters.missed.add(started.turn.skipped);
  }
  timer.caller.counters.count_run(started.lateness);

  try {
    timer.slot.invoke(tick);
  } catch (...) {
    report(timer.key, std::current_exception());
  }
  return true;
}

/// Re-arms the timer, or ends it.
inline void Engine::finish(Pinned& timer, bool ran) noexcept {
  State state = timer.slot.state();
  if (state == State::running(State::after_this_run)) {
    const IntervalLock lock(timer.slot);
    const Instant next = plus(clocks_.now(timer.traits.clock()), timer.slot.interval());
    if (timer.slot.step(state, State::running(next))) state = State::running(next);
  }
  while (state.is_running()) {
    // Armed even briefly after a stop, it could get a second of Stop::run_due's single runs.
    if (gate_.closed()) break;
    if (timer.slot.step(state, State::armed(state.deadline()))) {
      notify(timer);
      if (gate_.closed()) cancel(timer);
      return;
    }
  }
  if (state.is_running()) cancel(timer);
  timer.slot.step_alone(State::dying());
  end(timer, ran && state == State::last() ? Ending::finished : Ending::cancelled);
}

void Engine::make_run_last(TimerId id) noexcept {
  with_timer(id, false, [](Pinned& timer) {
    State state = timer.slot.state();
    while (state.is_running() && !timer.slot.step(state, State::last())) {
    }
    return true;
  });
}

[[gnu::noinline]] void Engine::report(TimerKey timer, const std::exception_ptr& error) noexcept {
  call(false, [](Caller& caller) {
    caller.counters.errors.add();
    return true;
  });
  if (!on_error_) return print_error("uncaught exception", error);
  try {
    on_error_(id_of(timer), error);
  } catch (...) {
    print_error("on_error threw", std::current_exception());
  }
}

}  // namespace belfry::detail
