#pragma once

// One timer's home, and its whole state machine. Commands, the wheel, the heap and the run queues
// hold hints; whoever acts on one must win a step here first.
//
// WHO MAY TOUCH WHAT
//   control   generation:36  pins:22  LIVE  WAITER  QUEUED:4. LIVE lasts from publish to the
//             timer's end. With neither LIVE nor a pin the slot is free, so a pin keeps it from
//             being reused. WAITER says that a thread sleeps until this timer changes. QUEUED, one
//             for each priority, says that a command for the slot is on its way; it survives reuse.
//   state     Every step needs a pin. The timer thread reads it without one, to file the timer: a
//             command follows every reuse, so what it misreads of a reused slot is soon put right.
//   body      The adder until publish; then the thread that won a start, during that run; then the
//             thread that reached Dying. While the slot is free its bytes link the free list.
//
// PHASES
//   Idle       a Timer with no run ahead        Running           in a run, with another ahead
//   Unstamped  coarse: a delay, no deadline     RunningOnce       a Timer in a run, none ahead
//   Stamping   the same; the clock is next      RunningDisarmed   the same, by a disarm
//   Armed      waits for its deadline           RunningLast       in its last run
//   Ready      due, and waits to start          RunningCancelled  in a run, and cancelled
//   Dying      ended; being destroyed           Dead              ended, and destroyed
//
//   Below, "pending" is Unstamped, Stamping, Armed or Ready, and "in a run" is Running, RunningOnce
//   or RunningDisarmed.
//
//   step         by            from                to                            says
//   publish      adder         Dead                Armed, Unstamped or Idle
//   begin_stamp  timer thread  Unstamped           Stamping
//   stamp        timer thread  Stamping            Armed
//   expire       timer thread  Armed               Ready
//   recall       timer thread  Ready               Armed
//   start        runner        Ready               Running, RunningOnce or RunningLast
//   drop         runner        Ready               Dying
//   make_last    runner        Running             RunningLast
//   finish       runner        Running             Armed
//                              other "in a run"    Idle
//   finish_last  runner        RunningLast, RunningCancelled   Dying
//   move         anyone        pending             Armed
//                              Running             Running
//   arm          anyone        pending, Idle       Armed or Unstamped
//                              in a run            Running
//   disarm       anyone        pending             Idle                          cancelled
//                              in a run            RunningDisarmed               running
//   cancel       anyone        pending, Idle       Dying                         cancelled
//                              in a run            RunningCancelled              running
//   bury         the ender     Dying               Dead
//
//   From any other phase, cancel and disarm change nothing, and say `running` or `gone`.
//   try_cancel_fast is cancel's short cut: a run and a Timer each hold a pin, so a LIVE timer with
//   none is pending, and clearing LIVE shuts everybody else out.
//
//   A step that takes `seen` is a compare-and-swap. If it fails, `seen` becomes the state that was
//   found. No phase means "busy, try again", so a thread frozen between two steps blocks nobody.
//
// ORDERING
//   Each step acquires the one before it and releases to the next. That chain carries the adder's
//   and a mover's writes to the run, each run's to the next, and all of them to a cancel that says
//   gone. The steps are sequentially consistent too, as each may be half of a handshake in which
//   both sides write and then read: the state against QUEUED (here), against the stop
//   (engine/stop_gate.hpp) and against a submit (slots/lease.hpp).

#include <atomic>
#include <belfry/policy.hpp>
#include <belfry/timer_id.hpp>
#include <cassert>
#include <cstdint>
#include <optional>

#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slots/body.hpp"
#include "slots/control.hpp"
#include "slots/key.hpp"
#include "slots/state.hpp"
#include "slots/traits.hpp"

namespace belfry::detail {

class alignas(cache_line) Slot {
 public:
  [[nodiscard]] Control control() const noexcept {
    return Control{control_.load(std::memory_order_seq_cst)};
  }
  [[nodiscard]] State state() const noexcept { return State{state_.load()}; }
  /// Acquires publish, for the timer thread's reads without a pin.
  [[nodiscard]] Traits traits() const noexcept { return traits_.load(std::memory_order_acquire); }
  [[nodiscard]] Body& body() noexcept { return body_; }

  // ---- Adding: by the thread that took the slot from the free list ----

  /// Relaxed: the free list handed this slot over, and nobody else changes its generation.
  [[nodiscard]] Generation generation() const noexcept {
    return Control{control_.load(std::memory_order_relaxed)}.generation();
  }

  /// Makes the timer LIVE, with `pins` pins, and QUEUED. True if the caller must send the command;
  /// it then has one more pin, to keep until it has. The swap releases the body to every pin, and
  /// keeps the flags that others are changing.
  [[nodiscard]] bool publish(State first, Traits traits, unsigned pins) noexcept {
    assert(control().free() && state().is(Phase::dead));
    assert(first.is(Phase::armed) || first.is(Phase::unstamped) || first.is(Phase::idle));
    traits_.store(traits, std::memory_order_release);
    state_.store(first.pair());
    const std::uint64_t queued = first.is(Phase::idle) ? 0 : Control::queued_bit(traits.priority());
    const std::uint64_t step =
        Control::one_generation + pins * Control::one_pin + Control::live_bit;
    for (std::uint64_t seen = control_.load(std::memory_order_relaxed);;) {
      const bool must_send = (seen & queued) != queued;
      const std::uint64_t to = (seen + step + (must_send ? Control::one_pin : 0)) | queued;
      if (control_.compare_exchange_weak(seen, to, std::memory_order_seq_cst,
                                         std::memory_order_relaxed)) {
        return must_send;
      }
    }
  }

  // ---- Holding the slot ----

  /// Pins a LIVE timer: the one of this generation or, given none, whichever is here. A failure
  /// acquires the timer's end, so a caller that then says "gone" has seen all that it did.
  [[nodiscard]] bool pin(std::optional<Generation> generation) noexcept {
    return pin_if(Control::live_bit, generation);
  }
  /// The same, but also for a timer that has ended and is still held. It allows no step.
  [[nodiscard]] bool pin_to_wait(std::optional<Generation> generation) noexcept {
    return pin_if(Control::holders, generation);
  }

  /// Drops a pin, and LIVE if the caller ended the timer, and returns what is left. Each holder
  /// releases its use of the slot, and the one that frees it acquires them all.
  [[nodiscard]] Control unpin(bool clear_live) noexcept {
    const std::uint64_t step = Control::one_pin + (clear_live ? Control::live_bit : 0);
    const std::uint64_t before = control_.fetch_sub(step, std::memory_order_acq_rel);
    assert(Control{before}.pinned() && (Control{before}.live() || !clear_live));
    return Control{before - step};
  }

  // ---- The timer thread's steps ----

  /// Only the timer thread sets Stamping. So if `stamp` succeeds, the clock was read after the add
  /// or the arm that it stands for, however long this thread was held up.
  [[nodiscard]] bool begin_stamp(State& seen) noexcept {
    assert(seen.is(Phase::unstamped));
    return step(seen, seen.as(Phase::stamping));
  }
  [[nodiscard]] bool stamp(State& seen, Instant now) noexcept {
    assert(seen.is(Phase::stamping));
    return step(seen, {Phase::armed, {plus(now, seen.delay())}, seen.interval(), seen.version()});
  }
  [[nodiscard]] bool expire(State& seen) noexcept {
    assert(seen.is(Phase::armed));
    return step(seen, seen.as(Phase::ready));
  }
  /// Not for a timer with jitter, as this gives a new version.
  [[nodiscard]] bool recall(State& seen) noexcept {
    assert(seen.is(Phase::ready));
    return step_to(seen, Phase::armed, {seen.deadline(), seen.origin()}, seen.interval());
  }

  // ---- The runner's steps ----

  [[nodiscard]] bool start(State& seen, NextRun next) noexcept {
    assert(seen.is(Phase::ready));
    return step_to(seen, Phase::running, next, seen.interval());
  }
  [[nodiscard]] bool start_once(State& seen) noexcept {
    assert(seen.is(Phase::ready));
    return step(seen, seen.as(Phase::running_once));
  }
  [[nodiscard]] bool start_last(State& seen, ThreadId runner) noexcept {
    assert(seen.is(Phase::ready));
    return step(seen, seen.as(Phase::running_last, runner));
  }
  /// For a last run whose Task was dropped. The caller must end the timer.
  [[nodiscard]] bool drop(State& seen, ThreadId ender) noexcept {
    assert(seen.is(Phase::ready));
    return step(seen, seen.as(Phase::dying, ender));
  }
  [[nodiscard]] bool make_last(State& seen) noexcept {
    assert(seen.is(Phase::running));
    return step(seen, seen.as(Phase::running_last, ThreadId::none));
  }
  [[nodiscard]] bool finish(State& seen) noexcept {
    assert(seen.in_run() && !seen.ending());
    assert(!seen.is(Phase::running) || seen.deadline() != State::after_this_run);
    return step(seen, seen.as(seen.is(Phase::running) ? Phase::armed : Phase::idle));
  }
  /// For a timer whose next deadline was not known until now.
  [[nodiscard]] bool finish(State& seen, NextRun next) noexcept {
    assert(seen.is(Phase::running) && seen.deadline() == State::after_this_run);
    return step_to(seen, Phase::armed, next, seen.interval());
  }
  /// Nobody can contest this. The caller must end the timer.
  void finish_last(State seen, ThreadId ender) noexcept {
    assert(seen.in_run() && seen.ending() && seen == state());
    state_.store(seen.as(Phase::dying, ender).pair());
  }
  /// Releases the callable's destruction to whoever reads Dead.
  void bury() noexcept {
    assert(state().is(Phase::dying));
    state_.store(State{}.pair());
  }

  // ---- Anyone's steps ----

  [[nodiscard]] bool move(State& seen, NextRun next, PackedInterval interval) noexcept {
    assert(seen.has_run_ahead());
    return step_to(seen, seen.in_run() ? Phase::running : Phase::armed, next, interval);
  }
  [[nodiscard]] bool arm(State& seen, NextRun next) noexcept {
    assert(!seen.ending());
    return step_to(seen, seen.in_run() ? Phase::running : Phase::armed, next, seen.interval());
  }
  [[nodiscard]] bool arm_unstamped(State& seen, Duration delay) noexcept {
    assert(seen.is(Phase::idle) || seen.has_only_a_delay());
    return step_to(seen, Phase::unstamped, {Instant{delay}}, seen.interval());
  }
  [[nodiscard]] bool disarm(State& seen) noexcept {
    assert(!seen.ending() && !seen.is(Phase::idle));
    const Phase to = seen.in_run() ? Phase::running_disarmed : Phase::idle;
    return step_to(seen, to, {}, seen.interval());
  }

  /// `cancelled` makes the caller the one who must end the timer.
  [[nodiscard]] CancelResult cancel(ThreadId ender) noexcept {
    State seen = state();
    while (!seen.ending()) {
      if (seen.in_run()) {
        if (step(seen, seen.as(Phase::running_cancelled, ThreadId::none))) break;
      } else if (step(seen, seen.as(Phase::dying, ender))) {
        return CancelResult::cancelled;
      }
    }
    return seen.in_run() ? CancelResult::running : CancelResult::gone;
  }

  struct FastCancel {
    Traits traits;
    PackedInterval interval;
    bool must_send;
  };
  /// Cancels a timer that nobody has pinned, and sets QUEUED. One that needs cleanup is left Dying,
  /// not LIVE, and pinned by the caller. Any other is Dead, and the caller frees the slot once it
  /// has sent any command. Like the last unpin, this acquires every earlier holder.
  [[nodiscard]] std::optional<FastCancel> try_cancel_fast(Generation generation, ThreadId ender,
                                                          bool only_plain = false) noexcept {
    Control seen = control();
    if (!seen.live_and_unpinned(generation)) return std::nullopt;
    const Traits fixed = traits();  // this timer's, if the swap finds the same generation LIVE
    const bool cleanup = fixed.has(Flag::needs_cleanup);
    if (cleanup && only_plain) return std::nullopt;
    const std::uint64_t to = (seen.word - Control::live_bit + (cleanup ? Control::one_pin : 0)) |
                             Control::queued_bit(fixed.priority());
    if (!control_.compare_exchange_strong(seen.word, to, std::memory_order_seq_cst,
                                          std::memory_order_relaxed)) {
      return std::nullopt;
    }
    const State pending = state();
    assert(pending.waiting() || pending.has_only_a_delay());
    cleanup ? state_.store(pending.as(Phase::dying, ender).pair()) : state_.store(State{}.pair());
    return FastCancel{fixed, pending.interval(), !seen.queued(fixed.priority())};
  }

  // ---- Flags ----

  /// Sets QUEUED after a change of state. True if the caller must send the command, and keep its
  /// pin until it has. If the flag is seen set, the timer thread has yet to clear it, and will read
  /// the state after that.
  [[nodiscard]] bool mark_queued(Priority priority) noexcept {
    const std::uint64_t bit = Control::queued_bit(priority);
    return !control().queued(priority) &&
           (control_.fetch_or(bit, std::memory_order_seq_cst) & bit) == 0;
  }
  void clear_queued(Priority priority) noexcept {
    control_.fetch_and(~Control::queued_bit(priority), std::memory_order_seq_cst);
  }

  /// Either the unpin that follows a change comes later and finds the flag, or this acquires that
  /// unpin and the waiter then sees the change.
  void mark_waiter() noexcept { control_.fetch_or(Control::waiter_bit, std::memory_order_acq_rel); }
  /// By one who then wakes all waiters, so it is harmless even on a slot that has been reused. It
  /// acquires their marks, so the wake-up comes after what they read before those.
  void clear_waiter() noexcept {
    control_.fetch_and(~Control::waiter_bit, std::memory_order_acq_rel);
  }

  // ---- While it is free: see pool.hpp ----

  [[nodiscard]] std::byte* spare_bytes() noexcept { return body_.bytes(); }
  /// Atomic, as a thread that is about to lose a pop may read it. Relaxed: the top orders it.
  [[nodiscard]] std::uint32_t next_batch() const noexcept {
    return static_cast<std::uint32_t>(traits_.load(std::memory_order_relaxed).sequence());
  }
  void set_next_batch(std::uint32_t next) noexcept {
    traits_.store(Traits{}.with_sequence(next), std::memory_order_relaxed);
  }

  /// What must outlast the slot's memory, so that no id repeats.
  [[nodiscard]] std::uint64_t age() const noexcept {
    return static_cast<std::uint64_t>(generation());
  }
  /// Release: an old id that reads this, and says "gone", must see its timer's end.
  void restore_age(std::uint64_t age) noexcept {
    control_.store(age * Control::one_generation, std::memory_order_release);
  }

 private:
  [[nodiscard]] bool step(State& seen, State to) noexcept {
    Pair found = seen.pair();
    const bool won = state_.compare_exchange(found, to.pair());
    if (!won) seen = State{found};
    return won;
  }
  /// A step that sets another deadline.
  [[nodiscard]] bool step_to(State& seen, Phase phase, NextRun next,
                             PackedInterval interval) noexcept {
    return step(seen, {phase, next, interval, seen.next_version()});
  }

  [[nodiscard]] bool pin_if(std::uint64_t any_of, std::optional<Generation> generation) noexcept {
    Control seen = control();
    while ((seen.word & any_of) != 0 && (!generation || seen.generation() == *generation)) {
      if (control_.compare_exchange_weak(seen.word, seen.word + Control::one_pin,
                                         std::memory_order_seq_cst, std::memory_order_seq_cst)) {
        return true;
      }
    }
    return false;
  }

  Body body_;
  seam::AtomicPair state_;
  seam::Atomic<std::uint64_t> control_{0};
  seam::Atomic<Traits> traits_{Traits{}};
};

}  // namespace belfry::detail
