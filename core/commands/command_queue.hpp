#pragma once

// Carries commands from any thread to the timer thread, over moodycamel::ConcurrentQueue.
//
// An add, a cancel and a move all send the same command: "look at this slot". The slot has already
// decided what happened, so the order of commands does not matter.
//
// Each thread has a lane for each urgency that it uses. A lane announces itself when it gets
// something to say, and the timer thread forgets it again when it falls silent. A thread that exits
// frees its forgotten lanes, and leaves the others as orphans. The timer thread frees an orphan
// once it has read it. Until then a new thread may adopt it, so that short-lived threads do not
// pile up lanes while the timer thread sleeps.
//
// Each urgency also has a mark: the earliest deadline among its commands. The timer thread may hand
// out any run before the mark without reading them, and may sleep until then. A producer lowers the
// mark after its command is in the queue. The timer thread takes the mark, and then makes a pass
// over the lanes. Both are sequentially consistent, so a command is always covered by the mark in
// the queue or by that of the pass.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "commands/budget.hpp"
#include "commands/local_queue.hpp"
#include "os/atomic_min.hpp"
#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slot/key.hpp"
#include "slot/priority.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

struct ProducerQueue;

/// ConcurrentQueue keeps every block that a producer has ever used, so lanes come in three sizes.
/// The larger two are mappings of their own, which go back to the system when they are freed.
enum class QueueTier : std::uint8_t {
  starter,    ///< A block or two, which is all that most threads need.
  permanent,  ///< Takes the starter's place once that has had a backlog, and holds a short one.
  overflow,   ///< Takes what is beyond that. The timer thread frees it once it is filled and read.
};

/// One thread's way into the queue. It owns its lanes until CommandQueue::remove_sender.
struct Sender {
  struct Queues {
    ProducerQueue* current = nullptr;
    ProducerQueue* starter = nullptr;
    ProducerQueue* permanent = nullptr;
  };
  PerQueueClass<Queues> queues{};
  LocalQueue::Permit permit;
};

class CommandQueue {
 public:
  using Batch = std::array<SlotIndex, steps_per_batch>;

  /// A lane wakes the timer thread after this many commands, so that its backlog stays short.
  static constexpr std::uint64_t most_unread = 4096;

  CommandQueue();
  /// Every sender must have resigned.
  ~CommandQueue();

  // ---- Any thread ----

  /// Without memory the command is noted as lost instead. True if the timer thread should be woken
  /// to shorten the backlog.
  [[nodiscard]] bool send(Sender& sender, QueueClass queue_class, SlotIndex slot) noexcept;

  /// Takes a sender's lanes and its permit. The commands that it has sent are still delivered.
  void remove_sender(Sender& sender) noexcept;

  /// Call this once a command of this urgency stands for this deadline.
  void note_queued_deadline(QueueClass queue_class, ClockKind clock, Instant deadline) noexcept {
    seam::Atomic<Instant>& earliest = shared_[queue_class].earliest_queued[clock];
    if (deadline < earliest.load(std::memory_order_seq_cst)) [[unlikely]]
      atomic_min(earliest, deadline);
  }

  [[nodiscard]] Instant earliest_queued(QueueClass queue_class, ClockKind clock) const noexcept {
    return shared_[queue_class].earliest_queued[clock].load(std::memory_order_seq_cst);
  }
  /// The earliest of the active marks.
  [[nodiscard]] PerClock<Instant> earliest_queued() const noexcept;

  /// The urgencies that may have commands. The marks of the others mean nothing.
  [[nodiscard]] QueueClasses active() const noexcept {
    return QueueClasses{active_.load(std::memory_order_seq_cst)};
  }

  // ---- The timer thread ----

  struct DrainStart {
    PerClock<Instant> earliest_queued = on_all_clocks(never);
    bool some_were_lost = false;
  };
  /// A pass delivers every command sent before it began, and ends however fast more are sent.
  [[nodiscard]] DrainStart begin_drain(QueueClass queue_class) noexcept;
  [[nodiscard]] bool in_drain(QueueClass queue_class) const noexcept {
    const TrackedQueues& queues = tracked_[queue_class];
    return queues.newest_first != nullptr || queues.fresh != nullptr || queues.to_do != nullptr;
  }
  /// The next commands of the pass, from one lane. The lane and each command cost a step.
  [[nodiscard]] std::span<const SlotIndex> take(QueueClass queue_class, Batch& batch,
                                                Budget& budget) noexcept;

  /// Call this when a pass is complete.
  void end_drain(QueueClass queue_class) noexcept;

  LocalQueue local;

 private:
  class Orphans;

  struct alignas(cache_line) SharedState {
    PerClock<seam::Atomic<Instant>> earliest_queued{never, never, never};
    seam::Atomic<ProducerQueue*> announced{nullptr};
    seam::Atomic<bool> lost{false};
  };
  /// The lanes that the timer thread knows of.
  struct TrackedQueues {
    ProducerQueue* newest_first =
        nullptr;                     // announced before this pass, and still to be turned round
    ProducerQueue* fresh = nullptr;  // the same, oldest first
    ProducerQueue* to_do = nullptr;  // those of earlier passes
    ProducerQueue* done = nullptr;
  };

  void choose_queue(Sender::Queues& queues, QueueClass queue_class) noexcept;
  [[nodiscard]] ProducerQueue* obtain_queue(QueueTier tier, QueueClass queue_class,
                                            std::uint64_t sent) noexcept;
  [[nodiscard]] bool try_drop(ProducerQueue& queue, QueueClass queue_class,
                              Budget& budget) noexcept;
  void activate(QueueClass queue_class) noexcept;
  void announce(ProducerQueue& queue, QueueClass queue_class) noexcept;

  std::unique_ptr<Orphans> orphans_;
  seam::Atomic<unsigned> active_{0};
  PerQueueClass<SharedState> shared_;
  PerQueueClass<TrackedQueues> tracked_;
};

}  // namespace belfry::detail
