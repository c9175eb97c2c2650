#pragma once

// Carries commands from any thread to the timer thread, over moodycamel::ConcurrentQueue.
//
// An add, a cancel and a move all send the same command: "look at this slot". The slot has already
// decided what happened, so the order of commands does not matter.
//
// Each thread has a producer queue for each queue class that it uses. So that idle threads cost the
// timer thread nothing, it forgets a queue that stays empty, and the producer announces the queue
// again with its next command. A thread that exits frees its forgotten queues, and leaves the
// others as orphans. The timer thread frees an orphan once it has read it. Until then a new thread
// may adopt it, so that short-lived threads do not pile up queues while the timer thread sleeps.
//
// Commands need not be read at once, because each class keeps its earliest queued deadline. If that
// is t=5, the timer thread may dispatch any run before t=5 without reading the class, and may sleep
// until then. A producer lowers that deadline after its command is in the queue. The timer thread
// takes the deadline, and then drains the class: it reads each of its producer queues. Both sides
// are sequentially consistent, so an unread command is always covered, either by the deadline that
// is stored here or by the one that the drain took.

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

/// ConcurrentQueue keeps every block that a producer has ever used, so producer queues come in
/// three sizes. The larger two are mappings of their own, which go back to the system when they are
/// freed.
enum class QueueTier : std::uint8_t {
  starter,    ///< A block or two, which is all that most threads need.
  permanent,  ///< Replaces a starter that has fallen behind, and holds a short burst.
  overflow,   ///< Takes what is beyond that. The timer thread frees it once it is filled and read.
};

/// One thread's way into the command queue. It owns the thread's producer queues until
/// CommandQueue::remove_sender.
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

  /// So that unread commands do not pile up, the timer thread is woken each time that a producer
  /// queue has taken this many.
  static constexpr std::uint64_t commands_per_wakeup = 4096;

  CommandQueue();
  /// remove_sender must have been called for every sender.
  ~CommandQueue();

  // ---- Any thread ----

  /// Sends a command or, without memory, notes that one was lost. Returns true if the timer thread
  /// should be woken so that the producer queue does not fall behind.
  [[nodiscard]] bool send(Sender& sender, QueueClass queue_class, SlotIndex slot) noexcept;

  /// Takes over a sender's producer queues and its permit. The commands that it has sent are still
  /// delivered.
  void remove_sender(Sender& sender) noexcept;

  /// Lowers the earliest queued deadline. Call this after a command of this class is in the queue
  /// for the timer with this deadline.
  void note_queued_deadline(QueueClass queue_class, ClockKind clock, Instant deadline) noexcept {
    seam::Atomic<Instant>& earliest = shared_[queue_class].earliest_queued[clock];
    if (deadline < earliest.load(std::memory_order_seq_cst)) [[unlikely]]
      atomic_min(earliest, deadline);
  }

  [[nodiscard]] Instant earliest_queued(QueueClass queue_class, ClockKind clock) const noexcept {
    return shared_[queue_class].earliest_queued[clock].load(std::memory_order_seq_cst);
  }
  /// The earliest queued deadline on each clock, over all the active classes.
  [[nodiscard]] PerClock<Instant> earliest_queued() const noexcept;

  /// The classes that may have commands. The earliest queued deadlines of the others mean nothing.
  [[nodiscard]] QueueClasses active() const noexcept {
    return QueueClasses{active_.load(std::memory_order_seq_cst)};
  }

  // ---- The timer thread ----

  struct DrainStart {
    PerClock<Instant> earliest_queued = on_all_clocks(never);
    bool some_were_lost = false;
  };
  /// A drain delivers every command sent before it began, and ends however fast more are sent.
  [[nodiscard]] DrainStart begin_drain(QueueClass queue_class) noexcept;
  [[nodiscard]] bool in_drain(QueueClass queue_class) const noexcept {
    const TrackedQueues& queues = tracked_[queue_class];
    return queues.newest_first != nullptr || queues.fresh != nullptr || queues.to_do != nullptr;
  }
  /// Takes the drain's next commands, all from one producer queue. Visiting the queue costs a step,
  /// and so does each command.
  [[nodiscard]] std::span<const SlotIndex> take(QueueClass queue_class, Batch& batch,
                                                Budget& budget) noexcept;

  /// Call this when a drain is complete.
  void end_drain(QueueClass queue_class) noexcept;

  LocalQueue local;

 private:
  class Orphans;

  struct alignas(cache_line) SharedState {
    PerClock<seam::Atomic<Instant>> earliest_queued{never, never, never};
    seam::Atomic<ProducerQueue*> announced{nullptr};
    seam::Atomic<bool> lost{false};
  };
  /// The producer queues that the timer thread tracks. Newly announced ones arrive newest first,
  /// and are reversed into `fresh` before they are read.
  struct TrackedQueues {
    ProducerQueue* newest_first = nullptr;  // newly announced
    ProducerQueue* fresh = nullptr;         // newly announced, oldest first
    ProducerQueue* to_do = nullptr;         // kept from earlier drains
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
