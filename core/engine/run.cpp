#include "engine/run.hpp"

#include <memory>
#include <optional>

#include "engine/calendar.hpp"
#include "engine/cancel.hpp"
#include "engine/errors.hpp"
#include "engine/grid.hpp"
#include "engine/jitter.hpp"

namespace belfry::detail {
namespace {

constexpr auto relaxed = std::memory_order_relaxed;

/// One run of a pinned timer, from its start to its finish.
class Run {
 public:
  enum class Kind : bool { call, skip };

  Run(Pinned& timer, Extras* extras) noexcept : timer_(timer), extras_(extras) {}

  /// Takes the step out of Ready. It is taken at the last moment, so a timer that waits for a
  /// worker can still be cancelled.
  [[nodiscard]] bool start(Instant deadline, const Ticket* ticket, Kind kind) noexcept {
    State seen = timer_.slot.state();
    if (!seen.is(Phase::ready) || seen.deadline() != deadline) return false;
    if (ticket != nullptr && *ticket != ticket_of(timer_, seen)) return false;
    if (!timer_.engine.gate.spares(timer_.traits.clock(), deadline)) [[unlikely]]
      return false;  // the stop's sweep ends it
    now_ = timer_.now();
    lateness_ = larger(now_ - deadline, Duration::zero());
    if (extras_ == nullptr) return start_last(seen, kind);
    if (!start_with_extras(seen, kind)) return false;
    extras_->runner.store(timer_.call.thread(), relaxed);
    cancel_if_stopped(timer_);  // a run that a stop has spared is the timer's last
    return true;
  }

  /// False if the guard has expired.
  [[nodiscard]] bool invoke() noexcept {
    const bool guarded = extras_ != nullptr && extras_->guarded();
    std::shared_ptr<const void> owner = guarded ? extras_->guard.lock() : nullptr;
    if (guarded && owner.use_count() == 0) return false;

    const bool on_steady = timer_.traits.clock() == ClockKind::steady;
    const Instant start = on_steady ? now_ : timer_.engine.clocks.now(ClockKind::steady);
    const TickFacts facts = count_run(start);
    const Shown shown(timer_.call.caller(), timer_.key, start);
    timer_.call.outside([&] {
      const CallableOps& ops = extras_ != nullptr ? *extras_->ops : timer_.slot.body().ops();
      attempt_for(timer_, [&] {
        Access::with_tick(timer_.engine, timer_.engine.id_of(timer_.key), facts,
                          [&](Tick& tick) { ops.invoke(timer_.slot.body().callable(ops), tick); });
      });
      owner = nullptr;
    });
    return true;
  }

  void count_as_missed() const noexcept {
    timer_.call.caller().counters.missed.add(1 + turn_.skipped);
  }

  /// Leaves the timer Armed or Idle, or ends it. True if it is Armed and the timer thread has not
  /// been told, which `may_keep` allows.
  bool finish(bool ran, bool may_keep) noexcept {
    State seen = timer_.slot.state();
    if (extras_ != nullptr && go_on(seen)) return tell_timer_thread(may_keep);
    if (extras_ != nullptr) extras_->runner.store(ThreadId::none, relaxed);
    // If it has been Ready before, an old claim may have started it, and its node may still be
    // listed.
    if (seen.version() != Version{}) send_unless_queued(timer_);
    if (!seen.is(Phase::dying)) timer_.slot.finish_last(seen, timer_.call.thread());
    end(timer_, ran && seen.is(Phase::running_last) ? Ending::finished : Ending::cancelled);
    return false;
  }

 private:
  /// Shows a run on a service's own thread to stats() and inspect. A Task called from a callback
  /// nests; a record lives as long as its engine, whichever thread the run ends on.
  class Shown {
   public:
    Shown(Caller& caller, TimerKey key, Instant start) noexcept
        : record_(caller.own_thread && caller.running.get() == TimerKey::none ? &caller : nullptr) {
      if (record_ == nullptr) return;
      record_->running_since.set(start);
      record_->running.set(key);
    }
    Shown(const Shown&) = delete;
    Shown& operator=(const Shown&) = delete;
    ~Shown() {
      if (record_ != nullptr) record_->running.set(TimerKey::none);
    }

   private:
    Caller* record_;
  };

  [[nodiscard]] bool reusable() const noexcept { return timer_.traits.has(Flag::reusable); }

  bool start_last(State seen, Kind kind) noexcept {
    const ThreadId thread = timer_.call.thread();
    return kind == Kind::call ? timer_.slot.start_last(seen, thread)
                              : timer_.slot.drop(seen, thread);
  }

  bool start_with_extras(State seen, Kind kind) noexcept {
    if (extras_->rhythm() == Rhythm::once) {
      return reusable() ? timer_.slot.start_once(seen) : start_last(seen, kind);
    }
    Duration period{};
    if (!timer_.engine.storage.read_interval(timer_.slot, seen, period)) return false;
    turn_ = take_turn(*extras_, without_jitter(timer_, seen), seen.origin(), period, now_);
    const std::uint64_t turns = extras_->turns.load(relaxed);
    if (!reusable() && turns == 1) return start_last(seen, kind);

    const bool on_wall = timer_.traits.clock() == ClockKind::wall;
    if (on_wall) wall_offset_ = WallWatch::offset_of(timer_.engine.clocks, now_);
    const bool known = turn_.next != State::after_this_run;
    const Instant next = known ? with_jitter(timer_, seen, turn_.next) : turn_.next;
    if (!timer_.slot.start(seen, {next, Origin::grid})) return false;
    if (!reusable()) extras_->turns.store(turns - 1, relaxed);
    if (on_wall) extras_->last_deadline().store(turn_.point, relaxed);
    return true;
  }

  TickFacts count_run(Instant start) noexcept {
    Caller& caller = timer_.call.caller();
    timer_.engine.callers.count_run(caller, lateness_);
    TickFacts facts{TimePoint{(start - lateness_).time_since_epoch()}};
    if (extras_ == nullptr) return facts;
    caller.counters.missed.add(turn_.skipped);
    facts.count = ++extras_->runs;
    facts.missed = turn_.reached;
    facts.repeats = extras_->rhythm() != Rhythm::once;
    facts.reusable = reusable();
    return facts;
  }

  /// Steps out of the run, unless that turns out to be the last. `seen` is then the state it is in.
  bool go_on(State& seen) noexcept {
    while (!seen.ending()) {
      if (timer_.engine.gate.closed()) {  // or it could get a second of Stop::run_due's single runs
        cancel(timer_.call, timer_.key);
        seen = timer_.slot.state();
      } else if (!seen.is(Phase::running) || seen.deadline() != State::after_this_run) {
        extras_->runner.store(ThreadId::none, relaxed);
        if (timer_.slot.finish(seen)) return true;
      } else if (extras_->rhythm() == Rhythm::calendar ? finish_by_calendar(seen)
                                                       : finish_by_delay(seen)) {
        return true;
      }
    }
    return false;
  }

  bool finish_at(State& seen, Instant deadline) noexcept {
    extras_->runner.store(ThreadId::none, relaxed);
    return timer_.slot.finish(seen, {with_jitter(timer_, seen, deadline), Origin::grid});
  }

  bool finish_by_delay(State& seen) noexcept {
    Duration period{};
    return timer_.engine.storage.read_interval(timer_.slot, seen, period) &&
           finish_at(seen, plus(timer_.now(), period));
  }

  [[gnu::noinline]] bool finish_by_calendar(State& seen) noexcept {
    const Instant now = timer_.now();
    wall_offset_ = WallWatch::offset_of(timer_.engine.clocks, now);
    extras_->runner.store(timer_.call.thread(), relaxed);
    CalendarAnswer answer;
    timer_.call.outside([&] { answer = ask_for_next(timer_, now, false); });
    if (answer.deadline) return finish_at(seen, *answer.deadline);
    if (answer.failed) {
      cancel(timer_.call, timer_.key);
    } else {
      static_cast<void>(timer_.slot.make_last(seen));  // a move meanwhile gives it another run
    }
    seen = timer_.slot.state();
    return false;
  }

  // A run that is due again at once goes by the queue, so that it waits for the next pass.
  bool tell_timer_thread(bool may_keep) noexcept {
    const State state = timer_.slot.state();
    const bool keep = may_keep && state.deadline() > now_;
    if (state.is(Phase::armed) && !keep) notify(timer_);
    if (wall_offset_ && timer_.engine.wall_watch.note(*wall_offset_))
      timer_.engine.doorbell.wake_now();
    cancel_if_stopped(timer_);
    return keep;
  }

  Pinned& timer_;
  Extras* const extras_;
  Instant now_;
  Duration lateness_{};
  Turn turn_{};
  std::optional<Duration> wall_offset_;
};

inline RunResult run(Pinned& timer, Extras* extras, Instant deadline, const Ticket* ticket,
                     bool may_keep) noexcept {
  Run run(timer, extras);
  if (!run.start(deadline, ticket, Run::Kind::call)) return {};
  const bool ran = run.invoke();
  if (timer.engine.inert()) [[unlikely]]
    return {ran};  // the callback forked, and this is the child
  if (!ran) cancel(timer.call, timer.key);
  return {ran, run.finish(ran, may_keep)};
}

// A plain timer's run is compiled for itself.
BELFRY_HOT [[gnu::noinline]] RunResult run(Engine& engine, DueRun due, const Ticket* ticket,
                                           bool may_keep) noexcept {
  return with_call(engine, Held::yes, RunResult{}, [&](CallGuard& call) {
    return with_pin(call, due.key, RunResult{}, [&](Pinned& timer) {
      return timer.has_extras() ? run(timer, timer.extras(), due.deadline, ticket, may_keep)
                                : run(timer, nullptr, due.deadline, ticket, false);
    });
  });
}

}  // namespace

bool run(Engine& engine, DueRun due) noexcept { return run(engine, due, nullptr, false).ran; }

bool run(Engine& engine, DueRun due, Ticket ticket) noexcept {
  return run(engine, due, &ticket, false).ran;
}

RunResult run_and_keep(Engine& engine, DueRun due) noexcept {
  return run(engine, due, nullptr, true);
}

void skip(Engine& engine, DueRun due, Ticket ticket) noexcept {
  with_call(engine, Held::yes, false, [&](CallGuard& call) {
    return with_pin(call, due.key, false, [&](Pinned& timer) {
      Run run(timer, timer.extras_or_null());
      if (!run.start(due.deadline, &ticket, Run::Kind::skip)) return false;
      run.count_as_missed();
      return run.finish(false, false);
    });
  });
}

void make_run_last(Engine& engine, TimerId id) noexcept {
  with_timer(engine, id, false, [](Pinned& timer) {
    State seen = timer.slot.state();
    while (seen.is(Phase::running) && !timer.slot.make_last(seen)) {
    }
    return true;
  });
}

}  // namespace belfry::detail
