#pragma once

// One run of a timer, from its start to its finish. It starts at the last moment, so that a timer
// which waits for a worker can still be cancelled.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>

#include "engine/engine.hpp"
#include "engine/engine_guard.hpp"
#include "engine/errors.hpp"
#include "operations/cancel.hpp"
#include "operations/end.hpp"
#include "operations/notify.hpp"
#include "operations/snapshot.hpp"
#include "repeat/calendar.hpp"
#include "repeat/grid.hpp"

namespace belfry::detail {

/// Gives a fixed_delay or calendar timer its next deadline, as the run in progress ends. If a
/// calendar has no more times, that run becomes the last, or a Timer is disarmed.
///
/// `point` is the time that the run stood for, and `jitter_delay` is how much jitter delayed it. It
/// is called by the runner, and is user code: see EngineGuard::call_user_code.
void set_next_run(Engine& engine, TimerKey key, Instant point, Duration jitter_delay) noexcept;

enum class RunKind : std::uint8_t {
  call,             // by a worker or a Task
  call_and_insert,  // by the timer thread, which inserts the next run itself if `registered`
  skip,             // by the destructor of a Task that was never called
};

/// `may_run_again` is Traits::may_run_again. A one-shot's run is compiled without the rest.
template <bool may_run_again>
class Run {
 public:
  Run(EngineGuard& guard, const Snapshot& timer, RunKind kind, Instant reached) noexcept
      : guard_(guard), timer_(timer), kind_(kind), now_(reached) {}

  /// See `run`, below.
  template <class IsValid, class Started>
  bool operator()(const IsValid& is_valid, const Started& started) noexcept {
    // If a stop does not spare this run, its sweep ends the timer.
    for (;; timer_.state = timer_.slot.state()) {
      if (!is_valid(timer_.state)) return false;
      if (!engine().stop_state.lets_run(timer_.clock(), timer_.state.deadline())) return false;
      if (try_start()) [[likely]]
        break;
    }
    started(timer_);
    if (may_run_again)
      cancel_if_stopped(guard_, timer_.key());  // a run that a stop spares is the last
    if (kind_ == RunKind::skip) [[unlikely]] {
      guard_.thread_state().counters.missed.add(advance_.skipped + 1);
    } else if (!invoke()) [[unlikely]] {
      return true;  // the callback forked, and this is the child
    }
    if (!may_run_again || !try_finish_and_continue()) end_timer();
    return ran_;
  }

 private:
  [[nodiscard]] Engine& engine() const noexcept { return guard_.engine; }
  [[nodiscard]] bool on_wall() const noexcept { return clock_ == ClockKind::wall; }

  [[nodiscard]] LockedCalendar& calendar() const noexcept {
    return timer_.slot.block()->calendar();
  }

  // ---- The start ----

  /// In a burst, runs share a reading of the steady clock that is at most microseconds old.
  [[nodiscard]] Instant start_time() const noexcept {
    const Cycles lifetime = engine().reading_lifetimes.for_run_start;
    if (lifetime == Cycles::none || timer_.clock() != ClockKind::steady) return timer_.now();
    const Instant recent = guard_.thread_state().recent_time.lower_bound(lifetime);
    return std::max(recent, std::max(now_, timer_.state.deadline()));
  }

  [[nodiscard]] bool try_start() noexcept {
    const State seen = timer_.state;
    clock_ = seen.clock();
    now_ = start_time();
    lateness_ = std::max(now_ - seen.deadline(), Duration::zero());
    if (!may_run_again) return timer_.try_transition(started_last());

    Block* const block = timer_.slot.block();
    const std::uint64_t runs_left = block != nullptr ? block->runs_left() : 0;
    const State next = timer_.traits.is_periodic() ? with_next_run() : seen.started_once();
    if (!timer_.try_transition(runs_left == 1 ? started_last() : next)) return false;

    assert(seen.deadline() <= now_ || clock_ == ClockKind::wall);  // never early
    repeat_state_ = &timer_.repeat_state();
    repeat_state_->runner.set(guard_.thread());
    count_ = seen.has(Flag::ran) ? repeat_state_->runs.get() : 0;
    if (kind_ != RunKind::skip) ++count_;
    repeat_state_->runs.set(count_);
    if (runs_left > 1) [[unlikely]]
      block->set_runs_left(runs_left - 1);
    if (on_wall()) [[unlikely]] {
      repeat_state_->anchor.set(point_);
      if (timer_.traits.repeat_mode() == RepeatMode::calendar) {
        calendar().note_run(point_, seen.origin() == Origin::schedule);
      } else if (timer_.traits.is_periodic()) {
        wall_offset_ = WallWatch::offset_of(engine().clocks, now_);
      }
    }
    return true;
  }

  [[nodiscard]] State started_last() const noexcept {
    const ThreadId thread = guard_.thread();
    return kind_ == RunKind::skip ? timer_.state.ending(thread) : timer_.state.started_last(thread);
  }

  /// The state for a run that another will follow. On a grid it has that one's deadline already.
  [[nodiscard]] State with_next_run() noexcept {
    const State seen = timer_.state;
    point_ = timer_.point();
    if (timer_.traits.has(Trait::jitter)) [[unlikely]] {
      const bool follows_a_run = seen.has(Flag::ran) && seen.origin() == Origin::schedule;
      jitter_delay_ = std::max(
          timer_.jitter(), follows_a_run ? timer_.repeat_state().jitter_delay.get() : Duration{});
    }
    if (!timer_.traits.has_grid()) return seen.started(State::after_this_run);

    const RepeatMode repeat_mode = timer_.traits.repeat_mode();
    const Duration period = timer_.period();
    if (seen.origin() == Origin::past_time) [[unlikely]]
      point_ = point_of_late_start(repeat_mode, timer_.repeat_state().anchor.get(), point_, period);
    advance_ = advance_on_grid(repeat_mode, point_, period, now_ - jitter_delay_);
    const Instant next = timer_.with_jitter(advance_.next);
    const bool registered = kind_ == RunKind::call_and_insert
                                ? next > now_ && next < never
                                : seen.has(Flag::registered) && advance_.next > point_;
    return seen.started(next).with(Flag::registered, registered);
  }

  // ---- The call ----

  /// Calls the callback, unless its lifetime guard has expired. Returns false if this is now a
  /// forked child.
  [[nodiscard]] bool invoke() noexcept {
    Block* const block = timer_.slot.block();
    if (block == nullptr || !has_had_an_owner(block->extras().lifetime_guard)) [[likely]]
      return call_back([] {});
    std::shared_ptr<const void> owner = block->extras().lifetime_guard.lock();
    if (owner.use_count() != 0) return call_back([&] { owner = nullptr; });
    guard_.with_copy([key = timer_.key()](EngineGuard& guard) { cancel(guard, key); });
    return true;
  }

  // A run on a service's own thread is shown to stats() and inspect. If a callback calls a Task,
  // only the outer run is shown. Such a thread's state lives as long as the engine, so it can be
  // written whichever thread the run ends on.
  template <class Afterwards>
  [[nodiscard]] bool call_back(const Afterwards& afterwards) noexcept {
    const Traits traits = timer_.traits;
    const TimerKey key = timer_.key();
    Instant start = now_;
    if (clock_ != ClockKind::steady) [[unlikely]]
      start = engine().clocks.now(ClockKind::steady);
    ThreadState& thread_state = guard_.thread_state();
    thread_state.count_run(lateness_);
    if (advance_.skipped != 0) [[unlikely]]
      thread_state.counters.missed.add(advance_.skipped);
    const TimerKey outer = thread_state.running.get();
    const bool shown = thread_state.own_thread && outer == TimerKey::none;
    thread_state.latest_timer = timer_.index;
    if (shown) {
      thread_state.running_since.set(start);
      thread_state.running.set(key);
    }

    Tick tick =
        Access::make_tick(engine(), engine().id_of(key), TimePoint{start - lateness_ - epoch},
                          count_, advance_.reached, may_run_again ? traits : Traits());
    const CallableOps& ops = *timer_.slot.ops();
    ran_ = true;
    return guard_.call_user_code([&] {
      invoke_reporting_errors(engine(), key, [&] { ops.invoke(timer_.slot.callable(ops), tick); });
      afterwards();
      if (shown) thread_state.running.set(TimerKey::none);
    });
  }

  // ---- The finish ----

  /// Leaves the timer Armed or Idle, unless this run turns out to be its last.
  [[nodiscard]] bool try_finish_and_continue() noexcept {
    cancel_if_stopped(guard_, timer_.key());
    for (;;) {
      timer_.state = timer_.slot.state();
      const State seen = timer_.state;
      if (!seen.is(Phase::running) || seen.has(Flag::last)) [[unlikely]] {
        repeat_state_->runner.set(ThreadId::none);
        return false;
      }
      if (seen.open_ended()) [[unlikely]] {
        repeat_state_->runner.set(guard_.thread());
        guard_.call_user_code([&] { set_next_run(engine(), timer_.key(), point_, jitter_delay_); });
        continue;
      }
      if (timer_.traits.has(Trait::jitter) && seen.has(Flag::ahead)) [[unlikely]]
        repeat_state_->jitter_delay.set(std::min(jitter_delay_, timer_.now() - timer_.point()));
      if (timer_.traits.repeat_mode() == RepeatMode::calendar && seen.origin() == Origin::schedule)
          [[unlikely]]
        wall_offset_ = calendar().wall_offset();
      repeat_state_->runner.set(ThreadId::none);
      if (timer_.try_transition(seen.finished())) [[likely]]
        break;
    }
    engine().waiters.notify(timer_.index);
    if (!timer_.state.has(Flag::registered)) [[unlikely]] {
      if (timer_.state.is(Phase::armed))
        notify_of_deadline(guard_, timer_, timer_.clock() == clock_ ? now_ : timer_.now());
      if (timer_.state.is(Phase::idle) && timer_.traits.has_grid())
        notify_of_removal(guard_, timer_);
    }
    if (wall_offset_) [[unlikely]]
      engine().note_wall_offset(*wall_offset_);
    return true;
  }

  // Nobody else changes the state of a last run, but for the timer thread taking off its pin.
  void end_timer() noexcept {
    const bool finished = ran_ && !timer_.state.has(Flag::cancelled);
    if (timer_.state.has(Flag::pinned)) [[unlikely]] {
      while (!timer_.try_transition(timer_.state.ending(guard_.thread())))
        timer_.state = timer_.slot.state();
    } else if (timer_.traits.has(Trait::cleanup)) {
      timer_.state = timer_.state.ending(guard_.thread());
      timer_.slot.transition_uncontested(timer_.state);
    }
    // Its node may still be in the timer queue: for the next run of a periodic timer, or in the
    // backlog, if a ready run from before a move has started this one.
    if ((may_run_again && timer_.traits.is_periodic()) || timer_.state.has(Flag::version_changed))
        [[unlikely]]
      notify_of_removal(guard_, timer_);
    end(guard_, timer_, finished ? Outcome::finished : Outcome::cancelled);
  }

  EngineGuard& guard_;
  Snapshot timer_;
  const RunKind kind_;
  bool ran_ = false;
  ClockKind clock_{};  // of the deadline that this run is for
  Instant now_;        // at the start, on that clock
  Duration lateness_{};
  std::uint64_t count_ = 1;

  // These are used only for a timer that may run again.
  RepeatState* repeat_state_ = nullptr;
  Instant point_;            // of its schedule, that this run stands for
  Duration jitter_delay_{};  // the part of its start's delay that came from jitter
  GridAdvance advance_{};
  std::optional<Duration> wall_offset_;  // if the next deadline came from the wall clock
};

/// Starts the timer's run, trying for as long as `is_valid(state)`. Then it calls
/// `started(snapshot)`, which comes before any user code, and then the callback. Returns false if
/// the callback was not called.
///
/// `reached` is a reading of the timer's clock, if the caller has one. The run counts as starting
/// no earlier.
template <class IsValid, class Started>
bool run(EngineGuard& guard, const Snapshot& timer, RunKind kind, const IsValid& is_valid,
         const Started& started, Instant reached = epoch) noexcept {
  if (timer.traits.may_run_again())
    return Run<true>(guard, timer, kind, reached)(is_valid, started);
  return Run<false>(guard, timer, kind, reached)(is_valid, started);
}

}  // namespace belfry::detail
