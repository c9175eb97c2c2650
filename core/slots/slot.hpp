#pragma once

// One timer's home, and the only place where its races are settled. Commands, the wheel, the heap
// and the ready rings hold hints; whoever acts on one must win a step here first.
//
// WHO MAY TOUCH WHAT
//   control   generation:36  pins:24  LIVE  LOCKED  QUEUED  WAITER. LIVE lasts from publish to the
//             timer's end. A call on its id holds a pin, and so does a run, so the slot cannot be
//             reused under them; with neither LIVE nor a pin it is free. QUEUED says that a command
//             for the slot is on its way, and survives reuse. WAITER says that a thread sleeps
//             until the timer is dead.
//   interval  Read with a pin. Written under LOCKED: see interval_lock.hpp.
//   state     Anyone with a pin. The timer thread needs none: an add always sets QUEUED, so what it
//             misreads of a reused slot is put right by the next command.
//   callable  The adder until publish; then the thread that won `start`, during that run; then the
//             thread that reached Dying. While the slot is free its bytes link the free list.
//
// STATES
//   Armed(d)    waits for deadline d          Last    in its last run
//   Ready(d)    due, waits for a worker       Cut     in a run, and cancelled
//   Running(n)  in a run; the next is at n    Dying   ended; the callable is being destroyed
//                                             Dead    ended, and destroyed
//
//   step        by            from                 to
//   publish     adder         Dead                 Armed(d)
//   expire      timer thread  Armed(d)             Ready(d), and back if it was only lent early
//   start       runner        Ready(d)             Running(n), Last or Cut; Dying if dropped
//   finish      runner        Running(n)           Armed(n); a fixed delay first fills in its n
//                             Last, Cut            Dying
//   move        anyone        Armed, Ready         Armed(d)
//                             Running              Running(d)
//   Tick::stop  runner        Running              Last
//   cancel      anyone        Armed, Ready         Dying         cancelled
//                             Running, Last, Cut   Cut or same   running
//                             Dying, Dead          same          gone
//   bury        who set Dying Dying                Dead
//   seize       anyone        Armed, Ready         Dead          cancelled
//
//   seize is cancel's short cut. A LIVE timer with no pin must be waiting, so if it has nothing to
//   destroy, clearing LIVE is all that it takes to end it.
//
// ORDERING
//   Each step acquires the one before it and releases to the next. That chain carries the adder's
//   and a mover's writes to the run, each run's to the next, and all of them to a cancel that says
//   gone. The steps are sequentially consistent too, as each may be half of a handshake in which
//   both sides write and then read: state against QUEUED (here), the command count against the
//   alarm (commands/doorbell.hpp), and control and state against the stop (engine/stop_gate.hpp).

#include <array>
#include <atomic>
#include <belfry/detail/callable.hpp>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>

#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slots/key.hpp"
#include "slots/state.hpp"
#include "slots/traits.hpp"

namespace belfry::detail {

/// The interval of a one-shot that was added with a time point.
inline constexpr Duration no_interval{-1};

class alignas(cache_line) Slot {
 public:
  /// The control word at one moment.
  struct Control {
    [[nodiscard]] Generation generation() const noexcept { return Generation{word >> index_bits}; }
    [[nodiscard]] bool free() const noexcept { return (word & holders) == 0; }
    [[nodiscard]] bool live() const noexcept { return (word & live_bit) != 0; }
    [[nodiscard]] bool locked() const noexcept { return (word & locked_bit) != 0; }
    [[nodiscard]] bool queued() const noexcept { return (word & queued_bit) != 0; }
    [[nodiscard]] bool has_waiter() const noexcept { return (word & waiter_bit) != 0; }

    std::uint64_t word;
  };

  // ---- Adding: by the thread that took the slot from the free list ----

  /// Relaxed: the free list handed this slot over, and nobody else changes its generation.
  [[nodiscard]] Generation next_generation() const noexcept {
    return Generation{(control_.load(std::memory_order_relaxed) >> index_bits) + 1};
  }

  void construct(CallableSource source, TimerId id) {
    source.ops->construct(storage_.data(), source.object, id);
    ops_ = source.ops;
  }

  /// Sets LIVE and QUEUED. True if the caller must send the command. If the timer has extras, its
  /// stop token may reach it before the caller has, so it starts out pinned by the caller.
  [[nodiscard]] bool publish(Generation generation, Instant deadline, Duration interval,
                             Traits traits) noexcept {
    interval_.store(interval.count(), std::memory_order_relaxed);
    // These two release to the timer thread's reads without a pin; the exchange, to every pin.
    traits_.store(traits, std::memory_order_release);
    state_.store(State::armed(deadline), std::memory_order_release);
    const auto word = shifted(generation) | (traits.has_extras() ? one_pin : 0) | live_bit;
    return !Control{control_.exchange(word | queued_bit, std::memory_order_seq_cst)}.queued();
  }

  // ---- Holding the slot ----

  [[nodiscard]] Control control() const noexcept {
    return Control{control_.load(std::memory_order_seq_cst)};
  }

  /// Pins the timer of this generation or, given none, whichever lives here. A failure acquires
  /// the last unpin, so a caller that then says "gone" has seen all that the timer did.
  [[nodiscard]] bool pin(std::optional<Generation> generation) noexcept {
    Control seen = control();
    while (!seen.free() && (!generation || seen.generation() == *generation)) {
      if (control_.compare_exchange_weak(seen.word, seen.word + one_pin, std::memory_order_seq_cst,
                                         std::memory_order_seq_cst)) {
        return true;
      }
    }
    return false;
  }

  /// Drops a pin, and LIVE if the caller ended the timer, and returns what is left. Each holder
  /// releases its use of the slot, and the one that frees it acquires them all.
  [[nodiscard]] Control unpin(bool ended) noexcept {
    const std::uint64_t step = one_pin + (ended ? live_bit : 0);
    return Control{control_.fetch_sub(step, std::memory_order_acq_rel) - step};
  }

  enum class Seized : std::uint8_t { no, yes, must_send };

  /// Ends a bare timer that nobody has pinned, and sets QUEUED. The caller frees the slot, after it
  /// has sent any command. Like the last unpin, this acquires every earlier holder. The traits are
  /// this timer's, as they are read between two sights of it LIVE.
  [[nodiscard]] Seized seize(Generation generation) noexcept {
    Control seen = control();
    if ((seen.word & ~queued_bit) != (shifted(generation) | live_bit) || !traits().bare() ||
        !control_.compare_exchange_strong(seen.word, shifted(generation) | queued_bit,
                                          std::memory_order_seq_cst, std::memory_order_relaxed)) {
      return Seized::no;
    }
    step_alone(State::dead());
    return seen.queued() ? Seized::yes : Seized::must_send;
  }

  // ---- The state ----

  [[nodiscard]] State state() const noexcept { return state_.load(std::memory_order_seq_cst); }

  /// Takes a step if the state is `from`. If not, `from` becomes the state that was found.
  [[nodiscard]] bool step(State& from, State to) noexcept {
    return state_.compare_exchange_strong(from, to, std::memory_order_seq_cst,
                                          std::memory_order_seq_cst);
  }

  /// Takes a step that nobody can contest, from Last, Cut or Dying, or after seize. It releases the
  /// run, or the callable's destruction, to whoever reads the state.
  void step_alone(State to) noexcept { state_.store(to, std::memory_order_release); }

  /// `cancelled` makes the caller the one who must end the timer.
  [[nodiscard]] CancelResult cancel() noexcept {
    State seen = state();
    while (seen.has_run_ahead()) {
      if (step(seen, seen.is_running() ? State::cut() : State::dying())) {
        return seen.is_running() ? CancelResult::running : CancelResult::cancelled;
      }
    }
    const bool running = seen == State::last() || seen == State::cut();
    return running ? CancelResult::running : CancelResult::gone;
  }

  // ---- Flags ----

  /// Sets QUEUED after a change of state. True if the caller must send the command, and keep its
  /// pin until it has. If the flag is seen set, the timer thread has yet to clear it, and will read
  /// the state after that.
  [[nodiscard]] bool mark_queued() noexcept {
    return !control().queued() &&
           !Control{control_.fetch_or(queued_bit, std::memory_order_seq_cst)}.queued();
  }
  void clear_queued() noexcept { control_.fetch_and(~queued_bit, std::memory_order_seq_cst); }

  /// Either the ender's unpin comes later and finds the flag, or this acquires that unpin and the
  /// waiter then reads Dead.
  void mark_waiter() noexcept { control_.fetch_or(waiter_bit, std::memory_order_acq_rel); }

  /// Each holder acquires the interval and the steps of the one before.
  [[nodiscard]] bool try_lock_interval() noexcept {
    return !Control{control_.fetch_or(locked_bit, std::memory_order_acquire)}.locked();
  }
  void unlock_interval() noexcept { control_.fetch_and(~locked_bit, std::memory_order_release); }

  // ---- The rest of a live timer ----

  /// Acquires publish, so that the extras which the traits speak of exist.
  [[nodiscard]] Traits traits() const noexcept { return traits_.load(std::memory_order_acquire); }

  /// A pin acquired the first value. Whoever reads a later one also sees the lock that it was
  /// written under.
  [[nodiscard]] Duration interval() const noexcept {
    return Duration{interval_.load(std::memory_order_acquire)};
  }
  Duration replace_interval(Duration interval) noexcept {
    return Duration{interval_.exchange(interval.count(), std::memory_order_release)};
  }

  void invoke(Tick& tick) { ops_->invoke(storage_.data(), tick); }
  [[nodiscard]] bool needs_destruction() const noexcept { return ops_->destroy != nullptr; }
  void destroy() noexcept { ops_->destroy(storage_.data()); }

  // ---- While it is free: see slot_table.hpp ----

  struct FreeLink {
    SlotIndex next;
    std::uint32_t length;  // of the list from here on
  };
  [[nodiscard]] FreeLink free_link() const noexcept {
    FreeLink link{};
    std::memcpy(&link, storage_.data(), sizeof link);
    return link;
  }
  void set_free_link(FreeLink link) noexcept { std::memcpy(storage_.data(), &link, sizeof link); }

  /// Atomic, as a thread that is about to lose a pop may read it. Relaxed: the top orders it.
  [[nodiscard]] SlotIndex next_batch() const noexcept {
    return SlotIndex{static_cast<std::uint32_t>(interval_.load(std::memory_order_relaxed))};
  }
  void set_next_batch(SlotIndex next) noexcept {
    interval_.store(static_cast<std::uint32_t>(next), std::memory_order_relaxed);
  }

 private:
  static constexpr std::uint64_t waiter_bit = 1;
  static constexpr std::uint64_t queued_bit = 2;
  static constexpr std::uint64_t locked_bit = 4;
  static constexpr std::uint64_t live_bit = 8;
  static constexpr std::uint64_t one_pin = 16;
  static constexpr std::uint64_t holders = (std::uint64_t{1} << index_bits) - live_bit;

  static constexpr std::uint64_t shifted(Generation generation) noexcept {
    return static_cast<std::uint64_t>(generation) << index_bits;
  }

  std::array<std::byte, inline_size> storage_{};
  const CallableOps* ops_ = nullptr;
  seam::Atomic<std::uint64_t> control_{0};
  seam::Atomic<State> state_{State::dead()};
  seam::Atomic<Traits> traits_{Traits{}};
  seam::Atomic<Duration::rep> interval_{0};
};

}  // namespace belfry::detail
