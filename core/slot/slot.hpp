#pragma once

// One timer's home, in one cache line. Start at state.hpp, which has the state machine.
//
// The slot decides. Commands, the wheel, the heap and the run queues hold only hints, and whoever
// acts on a hint must win a transition here first.
//
// WHO MAY TOUCH WHAT
//   The callable belongs to the adder until it publishes, to the runner while the timer is Running,
//   and to the ender while it is Ending. Everything else is atomic, and slots stay mapped, so any
//   thread may read it at any time. The slot may have passed to another timer meanwhile. So a
//   thread reads the state first and the rest afterwards, and then makes a transition from that
//   state. If that succeeds, what it read was this timer's.
//
//   The same goes for the state itself, which is read in two halves: its deadline may be newer than
//   its phase. A transition from such a state fails, and a second look finds it changed.
//
// ORDERING
//   Each transition acquires the one before it and releases to the next. That chain carries the
//   adder's and a mover's writes to the run, each run's to the next, and all of them to a cancel
//   that says `gone`. Transitions are sequentially consistent too, as each may be half of a
//   handshake in which both sides write and then read: with a waiting command (below), and with the
//   stop (engine/stop_state.hpp).
//
//   The other fields are stored with release and loaded with acquire. A thread that reads a later
//   timer's value therefore also finds the state changed when it looks again.

#include <array>
#include <atomic>
#include <belfry/detail/callable.hpp>
#include <belfry/detail/traits.hpp>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <new>

#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slot/block.hpp"
#include "slot/priority.hpp"
#include "slot/state.hpp"

namespace belfry::detail {

class alignas(cache_line) Slot {
 public:
  // ---- The state ----

  [[nodiscard]] State state() const noexcept { return State{state_.load()}; }

  /// Makes a transition, unless the state is no longer `seen`.
  [[nodiscard]] bool try_transition(State seen, State next) noexcept {
    assert(may_follow(seen.phase(), next.phase()) && seen.generation() == next.generation());
    return state_.compare_exchange(seen.pair(), next.pair());
  }

  /// Makes a transition that no other thread can contest: out of a last run or of Ending, when the
  /// timer is not pinned. It is part of no handshake, so a release is enough.
  void transition_uncontested(State next) noexcept {
    assert(state().is(Phase::ending) || state().has(Flag::last));
    assert(may_follow(state().phase(), next.phase()) && !state().has(Flag::pinned));
    state_.store(next.pair(), std::memory_order_release);
  }

  /// The state without its low word. That is the whole state of a Free slot.
  [[nodiscard]] State state_without_deadline() const noexcept {
    return State{{0, state_.load_high()}};
  }

  /// The adder calls this as its last write. From here on any thread may run or end the timer.
  void publish(State first, Traits traits) noexcept {
    assert(state().is(Phase::free) && state().generation() == first.generation());
    assert(may_follow(Phase::free, first.phase()));
    traits_.store(traits, std::memory_order_release);
    state_.store(first.pair(), std::memory_order_seq_cst);
  }

  // ---- What is fixed for a timer's life ----

  [[nodiscard]] Traits traits() const noexcept { return traits_.load(std::memory_order_acquire); }

  /// The interval with which the timer was added, in 48 bits: see slot/interval.hpp.
  [[nodiscard]] std::int64_t first_interval() const noexcept {
    return std::int64_t{interval_high_.load(std::memory_order_acquire)} << 32U |
           interval_low_.load(std::memory_order_acquire);
  }
  void set_first_interval(std::int64_t packed) noexcept {
    interval_low_.store(static_cast<std::uint32_t>(packed), std::memory_order_release);
    interval_high_.store(static_cast<std::int16_t>(packed >> 32U), std::memory_order_release);
  }

  /// One word names either the callable's operations, or the side block that has them and the
  /// timer's Extras. Its lowest bit tells which.
  void set_ops(const CallableOps& ops) noexcept {
    ops_or_block_.store(reinterpret_cast<std::uintptr_t>(&ops), std::memory_order_release);
  }
  void set_block(Block& block) noexcept {
    ops_or_block_.store(reinterpret_cast<std::uintptr_t>(&block) + 1, std::memory_order_release);
  }
  // NOLINTBEGIN(performance-no-int-to-ptr): the word is a pointer with a tag
  [[nodiscard]] Block* block() const noexcept { return block_in(ops_or_block()); }
  [[nodiscard]] const CallableOps* ops() const noexcept {
    const std::uintptr_t word = ops_or_block();
    return word % 2 != 0 ? block_in(word)->ops() : reinterpret_cast<const CallableOps*>(word);
  }

  // ---- The callable ----

  /// A callable that is too large for the slot lies in a side block, which the slot then names.
  void set_callable_block(Blocks::Element block) noexcept {
    new (bytes_.data()) Blocks::Element{block};
  }
  [[nodiscard]] Blocks::Element callable_block() noexcept {
    return *std::launder(reinterpret_cast<Blocks::Element*>(bytes_.data()));
  }
  [[nodiscard]] void* callable(const CallableOps& ops) noexcept {
    if (ops.needs_block) [[unlikely]]
      return callable_block().address->bytes();
    return bytes_.data();
  }

  // ---- Commands ----
  //
  // A thread that has changed the state need not send a command if one for this slot is still in
  // the queue, even one that an earlier timer sent. It changes the state and then reads `queued_`;
  // the timer thread clears `queued_` and then reads the state. So one of them sees the other.
  //
  // A sender may be frozen before its command is in the queue, and nobody must rely on it then. So
  // `queued_` is set only under `sending_`, and counts only once that is clear again. A thread that
  // finds `sending_` taken does not wait: it sends a command of its own, and leaves no note.
  //
  // `queued_` has a bit for each queue class, so a slot has about one command of each class in the
  // queue, however long some of them wait. A bit that is lost in a race costs only a second
  // command.

  /// The queue classes in which this slot surely has a command that is still unread.
  [[nodiscard]] QueueClasses waiting_commands() const noexcept {
    const std::uint8_t queued = queued_.load(std::memory_order_seq_cst);
    if (sending_.load(std::memory_order_acquire)) [[unlikely]]
      return {};
    return {queued};
  }
  /// Calls `send()`. Each write releases what came before it to `waiting_commands`.
  template <class Send>
  void send_command(QueueClass queue_class, const Send& send) noexcept {
    const auto bit = static_cast<std::uint8_t>(QueueClasses::of(queue_class).bits);
    const bool mine = !sending_.exchange(true, std::memory_order_acquire);
    if (mine && queued_.load(std::memory_order_relaxed) == 0) {
      queued_.store(bit, std::memory_order_release);
    } else if (mine) {  // a plain store could bring back a bit that has just been cleared
      queued_.fetch_or(bit, std::memory_order_release);
    }
    send();
    if (mine) sending_.store(false, std::memory_order_release);
  }
  /// Clears the bit of one queue class. The acquire and the release keep the other bits' commands
  /// visible. The timer thread fences once for a whole batch, before it reads any state.
  void clear_command(QueueClass queue_class) noexcept {
    QueueClasses left{queued_.load(std::memory_order_acquire)};
    left.remove(queue_class);
    queued_.store(static_cast<std::uint8_t>(left.bits), std::memory_order_release);
  }

  // ---- For the pool, while the slot is Free ----

  [[nodiscard]] std::byte* bytes() noexcept { return bytes_.data(); }
  [[nodiscard]] std::uint32_t link() const noexcept {
    return interval_low_.load(std::memory_order_relaxed);  // the stack's top orders it
  }
  void set_link(std::uint32_t next) noexcept {
    interval_low_.store(next, std::memory_order_release);
  }

  /// The generation, which the pool saves when it trims the slot's memory, so that no id repeats.
  [[nodiscard]] std::uint64_t age() const noexcept {
    return static_cast<std::uint64_t>(state_without_deadline().generation());
  }
  /// The store is a release, as a cancel that reads it says `gone`, and must then see its timer's
  /// end.
  void restore_age(std::uint64_t age) noexcept {
    state_.store(State{Generation{age}}.pair(), std::memory_order_release);
  }

 private:
  [[nodiscard]] std::uintptr_t ops_or_block() const noexcept {
    return ops_or_block_.load(std::memory_order_acquire);
  }
  static Block* block_in(std::uintptr_t word) noexcept {
    return word % 2 != 0 ? reinterpret_cast<Block*>(word - 1) : nullptr;
  }
  // NOLINTEND(performance-no-int-to-ptr)

  std::array<std::byte, inline_size> bytes_{};
  seam::Atomic<std::uintptr_t> ops_or_block_{0};
  seam::AtomicPair state_;
  seam::Atomic<Traits> traits_{Traits{}};
  seam::Atomic<std::uint32_t> interval_low_{0};
  seam::Atomic<std::int16_t> interval_high_{0};
  seam::Atomic<std::uint8_t> queued_{0};
  seam::Atomic<bool> sending_{false};
};

}  // namespace belfry::detail
