#pragma once

// The state machine of a timer. All that threads race over is in one State, which changes by one
// compare-and-swap. The generation is part of it, so a swap that succeeds proves both whose slot it
// was and what state it was in. Nothing has to be locked or pinned first.
//
//   Free     The slot has no timer.            Due      The run is dispatched, and has not started.
//   Idle     A Timer has no run ahead.         Running  The callback is in progress.
//   Armed    It waits for its deadline.        Ending   One thread is destroying the callable.
//
//   transition  by            from              to
//   publish     the adder     Free              Armed, or Idle for a Timer
//   expire      timer thread  Armed             Due
//   recall      timer thread  Due               Armed
//   start       the runner    Due or Armed      Running
//   finish      the runner    Running           Armed if `ahead`, Ending if `last`, or else Idle
//   move        anyone        Armed, Due        Armed; `arm` also starts from Idle
//                             Running           Running, with a run `ahead`
//   disarm      anyone        Armed, Due        Idle
//                             Running           Running, `disarmed`
//   cancel      anyone        Idle, Armed, Due  Ending
//                             Running           Running, `last` and `cancelled`
//   free        the ender     Ending            Free, in the next generation
//
// A timer with nothing to destroy needs no Ending after its last run.
//
// Only the timer thread starts a run from Armed, and only one that it runs itself. No phase means
// "busy, try again", so a thread that is frozen between two transitions blocks nobody.
//
// Each function below gives the state after a transition; Slot::try_transition makes it.

#include <cassert>
#include <cstdint>

#include "os/atomics.hpp"
#include "slot/key.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// Memory that is all zeroes reads as Free.
enum class Phase : std::uint8_t { free = 0, ending, running, idle, armed, due };

/// The table above, which every transition is checked against.
constexpr bool may_follow(Phase from, Phase to) noexcept {
  switch (from) {
    case Phase::free:
      return to == Phase::armed || to == Phase::idle;
    case Phase::idle:
      return to == Phase::idle || to == Phase::armed || to == Phase::ending;
    case Phase::armed:
    case Phase::due:
      return to != Phase::free;
    case Phase::running:
      return to != Phase::due;
    case Phase::ending:
      return to == Phase::ending || to == Phase::free;
  }
  return false;
}

enum class Flag : std::uint32_t {
  none = 0,
  /// A run is ahead. That is so when Armed or Due, and during a run that another will follow.
  ahead = 1U << 3U,
  /// The timer thread is sure to look at this slot by the next deadline, so whoever makes that
  /// deadline later need not notify it. When Due, this refers to the deadline after this run.
  registered = 1U << 4U,
  /// The run in progress is the timer's last.
  last = 1U << 5U,
  /// The run in progress is the last because of a cancel.
  cancelled = 1U << 6U,
  /// The Timer was disarmed during the run in progress, and has not been armed since.
  disarmed = 1U << 7U,
  /// The ender has left the rest to the timer thread, which has the timer pinned.
  left_to_pinner = 1U << 8U,
  /// The due run has been dispatched as a Task.
  task = 1U << 9U,
  /// Timer::arm_within has promised the next run during this one, whose Tick cannot put it off.
  promised = 1U << 10U,
  /// arm_within set the deadline, and the timer's own schedule may give a sooner one as the run
  /// ends.
  or_sooner = 1U << 11U,

  // The flags below outlast a change of phase.

  /// The timer thread is calling the timer's executor or calendar: see operations/end.hpp.
  pinned = 1U << 12U,
  /// A run other than the last has started since the timer was added.
  ran = 1U << 13U,
  /// The version has changed since the timer was added.
  version_changed = 1U << 14U,
};

constexpr Flag operator|(Flag a, Flag b) noexcept {
  return Flag{static_cast<std::uint32_t>(a) | static_cast<std::uint32_t>(b)};
}

/// Where the timer's interval is: see slot/interval.hpp.
enum class IntervalCell : std::uint8_t { in_slot, first, second };

/// Where a deadline came from, which decides the grid of the runs after it.
enum class Origin : std::uint8_t {
  call,       // an add or a move, so the grid starts here
  interval,   // the same, and it is at least one interval after that call's reading of the clock
  past_time,  // Schedule::at named a time that had passed, so the grid is that time's
  schedule,   // the timer's own period or calendar
};

/// Changes with each new deadline, so that a move that was overtaken fails even if the deadline has
/// come back to the same value. It also seeds the jitter. It repeats after 8,192 changes.
enum class Version : std::uint32_t {};

struct NextRun {
  ClockKind clock;
  Instant deadline;  // jitter included
  Origin origin = Origin::call;
};

/// A state is two words, whose fields are shown here from the highest bit down, with their widths.
///
///     high:  generation:32  version:13  clock:2  interval cell:2  flags:12  phase:3
///     low:   origin:2  deadline:62
///
/// During a one-shot's run, and while a timer is Ending, no deadline is needed. The low word then
/// names the thread that is running or ending the timer.
class State {
 public:
  /// The next deadline of a timer that only learns it when the run in progress ends.
  static constexpr Instant after_this_run = never + Duration{1};

  constexpr State() noexcept = default;
  constexpr explicit State(Pair pair) noexcept : pair_(pair) {}
  constexpr explicit State(Generation free) noexcept
      : pair_{0, static_cast<std::uint64_t>(free) << generation_shift} {}

  // ---- Questions ----

  [[nodiscard]] constexpr Generation generation() const noexcept {
    return Generation{pair_.high >> generation_shift};
  }
  /// Whether this is that timer's generation. It may not have been published yet.
  [[nodiscard]] constexpr bool is_of(TimerKey key) const noexcept {
    return (pair_.high ^ static_cast<std::uint64_t>(key)) >> generation_shift == 0;
  }
  [[nodiscard]] constexpr Phase phase() const noexcept { return Phase(pair_.high & phase_mask); }
  [[nodiscard]] constexpr bool is(Phase wanted) const noexcept { return phase() == wanted; }
  /// Whether it has any of these flags.
  [[nodiscard]] constexpr bool has(Flag flags) const noexcept {
    return (pair_.high & bits(flags)) != 0;
  }
  [[nodiscard]] constexpr TimerKey key(SlotIndex index) const noexcept {
    return TimerKey{(pair_.high & generation_mask) | bits(index)};
  }
  /// Whether the timer has been published, and has not ended.
  [[nodiscard]] constexpr bool live() const noexcept {
    return !is(Phase::free) && !is(Phase::ending);
  }
  /// Whether it is live, and no run is in progress.
  [[nodiscard]] constexpr bool pending() const noexcept { return live() && !is(Phase::running); }
  [[nodiscard]] constexpr bool is_armed() const noexcept { return is(Phase::armed); }

  /// Whether `next` is on the same clock as the deadline, and is no earlier.
  [[nodiscard]] constexpr bool is_postponed_by(NextRun next) const noexcept {
    return next.clock == clock() && next.deadline >= deadline();
  }
  /// Whether the deadline can be moved to `next` without notifying the timer thread.
  [[nodiscard]] constexpr bool may_postpone_to(NextRun next) const noexcept {
    return has(Flag::registered) && !is(Phase::due) && is_postponed_by(next);
  }

  /// Whether a run is in progress, and the next deadline depends on when it ends.
  [[nodiscard]] constexpr bool open_ended() const noexcept {
    return is(Phase::running) && (deadline() == after_this_run || has(Flag::or_sooner));
  }

  [[nodiscard]] constexpr Instant deadline() const noexcept {
    return Instant{Duration{pair_.low & ((std::uint64_t{1} << origin_shift) - 1)}};
  }
  [[nodiscard]] constexpr Origin origin() const noexcept {
    return Origin(pair_.low >> origin_shift);
  }
  /// The clock of the deadline. After a move to a time point it may differ from the timer's own.
  [[nodiscard]] constexpr ClockKind clock() const noexcept {
    return ClockKind((pair_.high & clock_mask) >> clock_shift);
  }
  [[nodiscard]] constexpr NextRun next_run() const noexcept {
    return {clock(), deadline(), origin()};
  }
  [[nodiscard]] constexpr ThreadId thread() const noexcept { return ThreadId(pair_.low); }
  [[nodiscard]] constexpr IntervalCell interval_cell() const noexcept {
    return IntervalCell((pair_.high & cell_mask) >> cell_shift);
  }
  [[nodiscard]] constexpr Version version() const noexcept {
    return Version((pair_.high & version_mask) >> version_shift);
  }

  // ---- Transitions ----

  [[nodiscard]] constexpr State published(NextRun first) const noexcept {
    assert(is(Phase::free));
    return on(first.clock).reset(Phase::armed, Flag::ahead, pack(first));
  }
  [[nodiscard]] constexpr State published_idle(ClockKind own) const noexcept {
    assert(is(Phase::free));
    return on(own).reset(Phase::idle, Flag::none, 0);
  }
  /// A run from the backlog is Due already, and expires again if it goes out as a Task.
  [[nodiscard]] constexpr State expired() const noexcept {
    assert(is(Phase::due) || is_armed());
    return reset(Phase::due, Flag::ahead, pair_.low);
  }
  [[nodiscard]] constexpr State recalled() const noexcept {
    assert(is(Phase::due));
    return with_next_version().reset(Phase::armed, Flag::ahead, pair_.low);
  }

  /// Starts a run that another will follow, by the timer's own schedule.
  [[nodiscard]] constexpr State started(Instant next_deadline) const noexcept {
    assert(is(Phase::due) || is_armed());
    const NextRun next{clock(), next_deadline, Origin::schedule};
    return with_next_version().reset(Phase::running, Flag::ran | Flag::ahead, pack(next));
  }
  /// Starts a run after which a Timer is idle.
  [[nodiscard]] constexpr State started_once() const noexcept {
    assert(is(Phase::due) || is_armed());
    return reset(Phase::running, Flag::ran, 0);
  }
  [[nodiscard]] constexpr State started_last(ThreadId runner) const noexcept {
    assert(is(Phase::due) || is_armed());
    return reset(Phase::running, Flag::last, bits(runner));
  }
  /// Makes the run in progress the last.
  [[nodiscard]] constexpr State made_last() const noexcept {
    assert(is(Phase::running) && !has(Flag::last));
    return reset(Phase::running, Flag::last, 0);
  }
  [[nodiscard]] constexpr State finished() const noexcept {
    assert(is(Phase::running) && !has(Flag::last));
    if (!has(Flag::ahead)) return reset(Phase::idle, Flag::none, 0);
    return reset(Phase::armed, Flag::ahead, pair_.low)
        .with(Flag::registered, has(Flag::registered));
  }

  [[nodiscard]] constexpr State moved(NextRun next) const noexcept {
    assert(live() && !has(Flag::last));
    const Phase phase = is(Phase::running) ? Phase::running : Phase::armed;
    return with_next_version().on(next.clock).reset(phase, Flag::ahead, pack(next));
  }
  [[nodiscard]] constexpr State disarmed() const noexcept {
    assert(live() && !has(Flag::last));
    if (is(Phase::running)) return reset(Phase::running, Flag::disarmed, 0);
    return with_next_version().reset(Phase::idle, Flag::none, 0);
  }
  [[nodiscard]] constexpr State ending(ThreadId ender) const noexcept {
    assert(!is(Phase::free));
    return reset(Phase::ending, Flag::none, bits(ender));
  }
  [[nodiscard]] constexpr State freed() const noexcept {
    return State{Generation{bits(generation()) + 1}};
  }

  // ---- Changes within a phase ----

  [[nodiscard]] constexpr State with(Flag flags, bool wanted = true) const noexcept {
    return State{{pair_.low, pair_.high | (wanted ? bits(flags) : 0)}};
  }
  [[nodiscard]] constexpr State without(Flag flags) const noexcept {
    return State{{pair_.low, pair_.high & ~bits(flags)}};
  }
  [[nodiscard]] constexpr State with(IntervalCell cell) const noexcept {
    return State{{pair_.low, (pair_.high & ~cell_mask) | bits(cell) << cell_shift}};
  }
  [[nodiscard]] constexpr State with_next_version() const noexcept {
    const std::uint64_t next = (pair_.high + (1U << version_shift)) & version_mask;
    return State{{pair_.low, (pair_.high & ~version_mask) | next}}.with(Flag::version_changed);
  }

  [[nodiscard]] constexpr Pair pair() const noexcept { return pair_; }
  friend constexpr bool operator==(State a, State b) noexcept {
    return a.pair_.low == b.pair_.low && a.pair_.high == b.pair_.high;
  }

 private:
  static constexpr unsigned origin_shift = 62;
  static constexpr unsigned cell_shift = 15;
  static constexpr unsigned clock_shift = 17;
  static constexpr unsigned version_shift = 19;
  static constexpr std::uint64_t phase_mask = 7;
  static constexpr std::uint64_t cell_mask = 3U << cell_shift;
  static constexpr std::uint64_t clock_mask = 3U << clock_shift;
  static constexpr std::uint64_t generation_mask = ~std::uint64_t{0} << generation_shift;
  static constexpr std::uint64_t version_mask = ~generation_mask >> version_shift << version_shift;
  /// The flags that belong to one phase or one deadline.
  static constexpr Flag per_phase_flags = Flag::ahead | Flag::registered | Flag::last |
                                          Flag::cancelled | Flag::disarmed | Flag::left_to_pinner |
                                          Flag::task | Flag::promised | Flag::or_sooner;

  template <class Field>
  static constexpr std::uint64_t bits(Field field) noexcept {
    return static_cast<std::uint64_t>(field);
  }
  static constexpr std::uint64_t pack(NextRun next) noexcept {
    return bits(next.origin) << origin_shift | bits(next.deadline.time_since_epoch().count());
  }

  [[nodiscard]] constexpr State on(ClockKind new_clock) const noexcept {
    return State{{pair_.low, (pair_.high & ~clock_mask) | bits(new_clock) << clock_shift}};
  }
  [[nodiscard]] constexpr State reset(Phase phase, Flag flags, std::uint64_t low) const noexcept {
    const std::uint64_t kept = pair_.high & ~(phase_mask | bits(per_phase_flags));
    return State{{low, kept | bits(flags) | bits(phase)}};
  }

  Pair pair_{};
};

/// One due run, as it waits in a worker's queue. It does not keep its timer alive. If the timer is
/// cancelled or moved, the entry no longer matches the state, and the worker skips it.
struct ReadyRun {
  [[nodiscard]] constexpr bool matches(State state) const noexcept {
    return state.is_of(key) && state.is(Phase::due) && state.deadline() == deadline &&
           state.clock() == clock;
  }

  constexpr explicit operator bool() const noexcept { return key != TimerKey::none; }

  TimerKey key = TimerKey::none;
  Instant deadline = epoch;
  ClockKind clock = ClockKind::steady;
};

}  // namespace belfry::detail
