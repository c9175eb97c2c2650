#include "commands/command_queue.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <new>
#include <utility>

#include "commands/concurrent_queue.hpp"
#include "memory/lists.hpp"
#include "os/spin_lock.hpp"

namespace belfry::detail {
namespace {

/// A producer queue is forgotten after this many drains in a row have found it empty. The delay
/// spares a thread that sends now and then from announcing its queue each time.
constexpr unsigned silent_drains = seam::tiny_budgets ? 1 : 4;

constexpr std::uint64_t overflow_size = 4 * CommandQueue::commands_per_wakeup;

struct QueueSize {
  /// How many commands the queue has room for when it is made.
  std::size_t room;
  /// A thread chooses its producer queue again each time it has sent this many commands. A queue
  /// with more than this many unread has fallen behind.
  std::uint64_t period;
};

constexpr Per<QueueTier, 3, QueueSize> queue_sizes{{{
    {commands_in_block, commands_in_block},
    {2 * CommandQueue::commands_per_wakeup + commands_in_block, CommandQueue::commands_per_wakeup},
    {overflow_size, overflow_size},
}}};

/// To unmap a producer queue takes about as long as this many steps.
constexpr std::size_t steps_to_free_a_queue = 32;

}  // namespace

/// One thread's commands of one queue class. Each has a ConcurrentQueue to itself, because a shared
/// one would free nothing of a producer that has gone, and would visit every producer to make a new
/// one.
struct alignas(cache_line) ProducerQueue {
  // The parts of `published`.
  static constexpr std::uint64_t tracked_bit = 1;  // the timer thread will visit this queue
  static constexpr std::uint64_t orphan_bit = 2;   // changes only under the orphans' lock
  static constexpr std::uint64_t one_command = 4;

  /// The queue's counts begin at `count`, which is a whole number of blocks.
  ProducerQueue(QueueTier which, std::uint64_t count)
      : commands(queue_sizes[which].room),
        token(commands),
        tier(which),
        sent(count),
        received(count),
        received_copy(count),
        drain_end(count) {}

  [[nodiscard]] bool is_overflow() const noexcept { return tier == QueueTier::overflow; }
  [[nodiscard]] bool has_fallen_behind() const noexcept {
    return sent - received_copy.load(std::memory_order_relaxed) > queue_sizes[tier].period;
  }

  /// The value of `published` if every command has been read, and the queue is not an orphan.
  [[nodiscard]] std::uint64_t all_received() const noexcept {
    return received * one_command + tracked_bit;
  }

  /// Stops tracking the queue. So that no command is left where nobody will look, it fails if more
  /// has been sent. It also fails for an orphan. The swap releases the queue to its next
  /// announcement, or to the thread that frees it.
  [[nodiscard]] bool try_forget() noexcept {
    std::uint64_t expected = all_received();
    return published.compare_exchange_strong(expected, expected - tracked_bit,
                                             std::memory_order_seq_cst, std::memory_order_seq_cst);
  }

  ConcurrentQueue commands;
  moodycamel::ProducerToken token;
  const QueueTier tier;
  std::uint64_t sent;
  // This holds `sent` and the two bits. An enqueue is only a release store, which is too weak for
  // the handshake with the earliest queued deadline. So a write of this word follows each enqueue,
  // and both sides access it with sequential consistency.
  seam::Atomic<std::uint64_t> published{0};

  // These belong to the timer thread, except that a producer sets `link` to announce the queue.
  alignas(cache_line) ProducerQueue* link = nullptr;
  std::uint64_t received;
  std::atomic<std::uint64_t>
      received_copy;  // a copy for the producer; relaxed, as it is only advice
  std::uint64_t drain_end;
  unsigned empty_drains = 0;
  bool seemed_orphaned = false;  // when the drain reached it

  // These link the queue into a list of orphans.
  ProducerQueue* next = nullptr;
  ProducerQueue* previous = nullptr;
};

/// The producer queues whose threads have exited, and that the timer thread still tracks. Only an
/// exiting thread waits for the lock; the others just try it. The lock also hands a queue's sending
/// side from one thread to the next.
class CommandQueue::Orphans {
 public:
  /// Keeps the queue as an orphan, or frees it if the timer thread has forgotten it. In that case
  /// the fetch_or acquires the timer thread's last use of it.
  void add(ProducerQueue& queue, QueueClass queue_class) noexcept {
    std::unique_ptr<ProducerQueue> owned(&queue);
    const std::lock_guard lock(lock_);
    const std::uint64_t before =
        queue.published.fetch_or(ProducerQueue::orphan_bit, std::memory_order_seq_cst);
    if ((before & ProducerQueue::tracked_bit) == 0) return;
    ConcurrentList<ProducerQueue>& queues = lists_[queue_class][queue.tier];
    queues.add(std::move(owned));
    queues.link_backwards();  // so that the timer thread does not have to
  }

  [[nodiscard]] ProducerQueue* try_adopt(QueueTier tier, QueueClass queue_class) noexcept {
    ConcurrentList<ProducerQueue>& queues = lists_[queue_class][tier];
    if (queues.first() == nullptr) return nullptr;
    const std::unique_lock lock(lock_, std::try_to_lock);
    ProducerQueue* const queue = lock ? queues.first() : nullptr;
    if (queue == nullptr) return nullptr;
    queue->published.fetch_sub(ProducerQueue::orphan_bit, std::memory_order_seq_cst);
    return queues.remove(*queue).release();
  }

  /// The timer thread calls this to free an orphan. It returns null if the lock is taken, if the
  /// queue has been adopted, or if it has unread commands.
  [[nodiscard]] std::unique_ptr<ProducerQueue> try_remove(ProducerQueue& queue,
                                                          QueueClass queue_class) noexcept {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (!lock) return nullptr;
    const std::uint64_t published = queue.published.load(std::memory_order_relaxed);
    if (published != queue.all_received() + ProducerQueue::orphan_bit) return nullptr;
    return lists_[queue_class][queue.tier].remove(queue);
  }

 private:
  SpinLock lock_;
  PerQueueClass<Per<QueueTier, queue_sizes.values.size(), ConcurrentList<ProducerQueue>>> lists_;
};

CommandQueue::CommandQueue() : orphans_(std::make_unique<Orphans>()) {}

// Besides the orphans, the only producer queues left are overflow queues that were filled and not
// read.
CommandQueue::~CommandQueue() {
  for (const QueueClass queue_class : active()) {
    const auto [newest_first, fresh, to_do, done] = tracked_[queue_class];
    ProducerQueue* const announced = shared_[queue_class].announced.load(std::memory_order_acquire);
    for (ProducerQueue* list : {newest_first, fresh, to_do, done, announced}) {
      while (list != nullptr) {
        ProducerQueue* const queue = std::exchange(list, list->link);
        if (queue->is_overflow() && queue->sent == overflow_size) delete queue;
      }
    }
  }
}

void CommandQueue::remove_sender(Sender& sender) noexcept {
  local.give_back(sender.permit);
  for (const Priority priority : highest_first) {
    for (const QueueClass queue_class : QueueClasses::of(priority)) {
      const auto [current, starter, permanent] = std::exchange(sender.queues[queue_class], {});
      ProducerQueue* const overflow =
          current != nullptr && current->is_overflow() ? current : nullptr;
      for (ProducerQueue* const queue : {starter, permanent, overflow}) {
        if (queue != nullptr) orphans_->add(*queue, queue_class);
      }
    }
  }
}

/// Adopts an orphan, or makes a queue that counts on from `sent`. Returns null without memory.
ProducerQueue* CommandQueue::obtain_queue(QueueTier tier, QueueClass queue_class,
                                          std::uint64_t sent) noexcept {
  if (ProducerQueue* const orphan = orphans_->try_adopt(tier, queue_class)) return orphan;
  std::unique_ptr<ProducerQueue> queue(new (std::nothrow) ProducerQueue(tier, sent));
  return queue && queue->token.valid() ? queue.release() : nullptr;
}

// Without memory for a larger producer queue, a thread goes on with the one that it has.
[[gnu::noinline]] void CommandQueue::choose_queue(Sender::Queues& queues,
                                                  QueueClass queue_class) noexcept {
  if (queues.starter == nullptr) queues.starter = obtain_queue(QueueTier::starter, queue_class, 0);
  if (queues.starter == nullptr) return;
  if (queues.permanent == nullptr && queues.starter->has_fallen_behind()) {
    const std::uint64_t blocks = queues.starter->sent / commands_in_block;
    queues.permanent = obtain_queue(QueueTier::permanent, queue_class, blocks * commands_in_block);
  }
  queues.current = queues.permanent != nullptr ? queues.permanent : queues.starter;
  if (queues.permanent == nullptr || !queues.permanent->has_fallen_behind()) return;
  if (ProducerQueue* const overflow = obtain_queue(QueueTier::overflow, queue_class, 0))
    queues.current = overflow;
}

bool CommandQueue::send(Sender& sender, QueueClass queue_class, SlotIndex slot) noexcept {
  Sender::Queues& queues = sender.queues[queue_class];
  if (queues.current == nullptr) [[unlikely]]
    choose_queue(queues, queue_class);
  ProducerQueue* const queue = queues.current;
  if (queue == nullptr || !queue->commands.enqueue(queue->token, Command{slot, queue->sent}))
      [[unlikely]] {
    shared_[queue_class].lost.store(true, std::memory_order_seq_cst);
    activate(queue_class);
    return false;
  }
  ++queue->sent;
  const std::uint64_t sent = queue->sent;
  bool needs_wakeup = false;
  if (sent % commands_in_block == 0) [[unlikely]] {
    needs_wakeup = sent % commands_per_wakeup == 0;
    if (sent % queue_sizes[queue->tier].period == 0) queues.current = nullptr;
  }
  // Once this exchange is made, the timer thread may free an overflow queue that is full.
  const std::uint64_t published = sent * ProducerQueue::one_command + ProducerQueue::tracked_bit;
  const std::uint64_t before = queue->published.exchange(published, std::memory_order_seq_cst);
  if ((before & ProducerQueue::tracked_bit) == 0) announce(*queue, queue_class);
  return needs_wakeup;
}

// A thread that is frozen just before this delays only the command that it is sending, since its
// queue was empty when it was forgotten.
[[gnu::noinline]] void CommandQueue::announce(ProducerQueue& queue,
                                              QueueClass queue_class) noexcept {
  seam::Atomic<ProducerQueue*>& announced = shared_[queue_class].announced;
  queue.link = announced.load(std::memory_order_relaxed);
  while (!announced.compare_exchange_weak(queue.link, &queue, std::memory_order_seq_cst,
                                          std::memory_order_relaxed)) {
  }
  activate(queue_class);
}

void CommandQueue::activate(QueueClass queue_class) noexcept {
  active_.fetch_or(QueueClasses::of(queue_class).bits, std::memory_order_seq_cst);
}

PerClock<Instant> CommandQueue::earliest_queued() const noexcept {
  PerClock<Instant> earliest = on_all_clocks(never);
  for (const QueueClass queue_class : active()) {
    for (const ClockKind clock : all_clocks)
      earliest[clock] = std::min(earliest[clock], earliest_queued(queue_class, clock));
  }
  return earliest;
}

// A class must not stay inactive while it has commands. A producer announces its queue and then
// activates the class; this deactivates the class and then looks for an announcement. So at least
// one of them leaves it active.
void CommandQueue::end_drain(QueueClass queue_class) noexcept {
  if (tracked_[queue_class].done != nullptr) return;
  active_.fetch_and(~QueueClasses::of(queue_class).bits, std::memory_order_seq_cst);
  const SharedState& shared = shared_[queue_class];
  if (shared.announced.load(std::memory_order_seq_cst) != nullptr ||
      shared.lost.load(std::memory_order_seq_cst)) {
    activate(queue_class);
  }
}

CommandQueue::DrainStart CommandQueue::begin_drain(QueueClass queue_class) noexcept {
  SharedState& shared = shared_[queue_class];
  DrainStart drain;
  for (const ClockKind clock : all_clocks) {
    if (earliest_queued(queue_class, clock) == never) continue;
    drain.earliest_queued[clock] =
        shared.earliest_queued[clock].exchange(never, std::memory_order_seq_cst);
  }
  TrackedQueues& queues = tracked_[queue_class];
  queues.to_do = std::exchange(queues.done, nullptr);
  if (shared.announced.load(std::memory_order_seq_cst) != nullptr) {
    queues.newest_first = shared.announced.exchange(nullptr, std::memory_order_seq_cst);
  }
  drain.some_were_lost = shared.lost.load(std::memory_order_seq_cst) &&
                         shared.lost.exchange(false, std::memory_order_seq_cst);
  return drain;
}

// So that no producer starves another, each queue is read only up to the count that it had when the
// drain reached it.
//
// Older queues are read first. A thread whose queue has fallen behind moves on to a new one, and
// its timers are far cheaper to sort if they arrive in the order that they were added.
std::span<const SlotIndex> CommandQueue::take(QueueClass queue_class, Batch& batch,
                                              Budget& budget) noexcept {
  TrackedQueues& queues = tracked_[queue_class];
  if (queues.newest_first != nullptr) {
    ProducerQueue& newest = *std::exchange(queues.newest_first, queues.newest_first->link);
    newest.link = std::exchange(queues.fresh, &newest);
    budget.spend();
    return {};
  }
  ProducerQueue*& front = queues.to_do != nullptr ? queues.to_do : queues.fresh;
  ProducerQueue& queue = *front;
  if (queue.received == queue.drain_end) {
    const std::uint64_t published = queue.published.load(std::memory_order_seq_cst);
    queue.drain_end = published / ProducerQueue::one_command;
    queue.seemed_orphaned = (published & ProducerQueue::orphan_bit) != 0;
    queue.empty_drains = queue.received == queue.drain_end ? queue.empty_drains + 1 : 0;
  }
  const std::size_t most =
      std::min({queue.drain_end - queue.received, batch.size(), budget.left()});
  const std::size_t count =
      most == 0 ? 0
                : queue.commands.try_dequeue_bulk_from_producer(queue.token, batch.data(), most);
  queue.received += count;
  queue.received_copy.store(queue.received, std::memory_order_relaxed);
  budget.spend(count + 1);

  if (queue.received == queue.drain_end) {
    front = queue.link;
    if (!try_drop(queue, queue_class, budget)) queue.link = std::exchange(queues.done, &queue);
  }
  return {batch.data(), count};
}

/// Frees or forgets a queue that the drain has finished with. Returns false if the next drain must
/// visit it.
inline bool CommandQueue::try_drop(ProducerQueue& queue, QueueClass queue_class,
                                   Budget& budget) noexcept {
  std::unique_ptr<ProducerQueue> finished;
  if (queue.is_overflow() && queue.received == overflow_size) {
    finished.reset(&queue);
  } else if (queue.seemed_orphaned) {
    finished = orphans_->try_remove(queue, queue_class);
  }
  if (!finished) return queue.empty_drains >= silent_drains && queue.try_forget();
  budget.spend(steps_to_free_a_queue);
  return true;
}

}  // namespace belfry::detail
