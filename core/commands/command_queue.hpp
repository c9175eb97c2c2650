#pragma once

#include <array>
#include <belfry/policy.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "commands/budget.hpp"
#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slots/key.hpp"
#include "slots/priority.hpp"

namespace belfry::detail {

/// Carries commands from any thread to the timer thread, over moodycamel::ConcurrentQueue.
///
/// An add, a cancel and a move all send the same command: "look at this slot". The slot has already
/// decided what happened, so the order of commands does not matter. A slot's QUEUED flags let it
/// have one command of each priority waiting, which bounds the backlog by the number of slots.
///
/// Each thread has a lane for each priority that it uses. A lane announces itself when it gets
/// something to say, and the timer thread forgets it again when it falls silent.
class CommandQueue {
 public:
  struct Lane;
  using Batch = std::array<SlotIndex, slice>;

  /// A lane wakes the timer thread after this many commands, so that the drain in front of a due
  /// timer stays short.
  static constexpr std::uint64_t backlog_limit = 4096;

  CommandQueue();
  ~CommandQueue();

  /// `lane` is this thread's for that priority; it is made on first use, and lives as long as the
  /// queue. Without memory the command is noted as lost instead. True if the timer thread should be
  /// woken to shorten the backlog.
  [[nodiscard]] bool send(Lane*& lane, Priority priority, SlotIndex slot) noexcept;

  // ---- The timer thread ----

  /// Whether a pass would find nothing.
  [[nodiscard]] bool silent(Priority priority) const noexcept {
    return reading_[priority].done == nullptr &&
           inboxes_[priority].announced.load(std::memory_order_seq_cst) == nullptr &&
           !inboxes_[priority].lost.load(std::memory_order_seq_cst);
  }

  /// A pass delivers every command sent before it began, and ends however fast more are sent. True
  /// if some were lost, in which case their slots still have QUEUED set.
  [[nodiscard]] bool begin_pass(Priority priority) noexcept;
  [[nodiscard]] bool in_pass(Priority priority) const noexcept {
    return reading_[priority].fresh != nullptr || reading_[priority].to_do != nullptr;
  }
  /// The next commands of the pass, from one lane. The lane and each command cost a step.
  [[nodiscard]] std::span<const SlotIndex> take(Priority priority, Batch& batch,
                                                Budget& budget) noexcept;

 private:
  struct Parts;

  /// Both are sequentially consistent, as the queue's half of the handshake in doorbell.hpp.
  struct Inbox {
    seam::Atomic<Lane*> announced{nullptr};
    seam::Atomic<bool> lost{false};
  };
  /// The lanes that the timer thread knows of, in three lists.
  struct Reading {
    Lane* fresh = nullptr;
    Lane* to_do = nullptr;
    Lane* done = nullptr;
  };

  Lane* open_lane() noexcept;
  void announce(Lane& lane, Priority priority) noexcept;

  std::unique_ptr<Parts> parts_;
  alignas(cache_line) PerPriority<Inbox> inboxes_;
  alignas(cache_line) PerPriority<Reading> reading_;
};

}  // namespace belfry::detail
