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

/// A lane is forgotten after this many passes in a row that found it empty. One that speaks now and
/// then is spared announcing itself each time.
constexpr unsigned silent_drains = seam::tiny_budgets ? 1 : 4;

constexpr std::uint64_t overflow_size = 4 * CommandQueue::most_unread;

struct QueueSize {
  /// The commands that it has room for when it is made.
  std::size_t room;
  /// A thread chooses its lane again after this many, and leaves one that has more unread.
  std::uint64_t period;
};

constexpr Per<QueueTier, 3, QueueSize> queue_sizes{{{
    {commands_in_block, commands_in_block},
    {2 * CommandQueue::most_unread + commands_in_block, CommandQueue::most_unread},
    {overflow_size, overflow_size},
}}};

/// To unmap a lane takes about as long as this many steps.
constexpr std::size_t steps_to_free_a_queue = 32;

}  // namespace

/// Each lane has a queue of its own, since a queue frees nothing of a producer that has gone, and
/// visits all of them to make a new one.
struct alignas(cache_line) ProducerQueue {
  // The parts of `published`.
  static constexpr std::uint64_t tracked_bit = 1;  // the timer thread will come to this lane
  static constexpr std::uint64_t orphan_bit = 2;   // changes only under the orphans' lock
  static constexpr std::uint64_t one_command = 4;

  /// Its counts begin at `count`, which is a whole number of blocks.
  ProducerQueue(QueueTier which, std::uint64_t count)
      : commands(queue_sizes[which].room),
        token(commands),
        tier(which),
        sent(count),
        received(count),
        receipt(count),
        drain_end(count) {}

  [[nodiscard]] bool is_overflow() const noexcept { return tier == QueueTier::overflow; }
  [[nodiscard]] bool has_fallen_behind() const noexcept {
    return sent - receipt.load(std::memory_order_relaxed) > queue_sizes[tier].period;
  }

  /// What `published` holds if the timer thread has read every command, and a thread has the lane.
  [[nodiscard]] std::uint64_t all_received() const noexcept {
    return received * one_command + tracked_bit;
  }

  /// Fails if more has been sent, so no command is left in a lane that nobody knows of, and fails
  /// for an orphan. It releases the lane to the next announcement, or to the thread that frees it.
  [[nodiscard]] bool try_forget() noexcept {
    std::uint64_t expected = all_received();
    return published.compare_exchange_strong(expected, expected - tracked_bit,
                                             std::memory_order_seq_cst, std::memory_order_seq_cst);
  }

  ConcurrentQueue commands;
  moodycamel::ProducerToken token;
  const QueueTier tier;
  std::uint64_t sent;
  // `sent`, and the two bits. An enqueue is only a release store; this follows it, sequentially
  // consistent on both sides, for the handshake with the mark.
  seam::Atomic<std::uint64_t> published{0};

  // The timer thread's, but for `link` while the lane announces itself.
  alignas(cache_line) ProducerQueue* link = nullptr;
  std::uint64_t received;
  std::atomic<std::uint64_t> receipt;  // a copy for the producer; relaxed, as it is only advice
  std::uint64_t drain_end;
  unsigned empty_drains = 0;
  bool seemed_orphaned = false;  // when the pass reached it

  // Among the orphans.
  ProducerQueue* next = nullptr;
  ProducerQueue* previous = nullptr;
};

/// The lanes that have no thread, and that the timer thread knows of. Only a thread that exits
/// waits for the lock. It also hands a lane's sending side from one thread to the next.
class CommandQueue::Orphans {
 public:
  /// Acquires the timer thread's last use of a lane that it has forgotten.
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

  /// By the timer thread. Gives null unless the lane is an orphan whose commands have all been
  /// read.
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

// Besides the orphans, only overflow lanes that were filled and not read are left.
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

/// Gives null without memory. A new lane counts on from `sent`.
ProducerQueue* CommandQueue::obtain_queue(QueueTier tier, QueueClass queue_class,
                                          std::uint64_t sent) noexcept {
  if (ProducerQueue* const orphan = orphans_->try_adopt(tier, queue_class)) return orphan;
  std::unique_ptr<ProducerQueue> queue(new (std::nothrow) ProducerQueue(tier, sent));
  return queue && queue->token.valid() ? queue.release() : nullptr;
}

// Without memory for a larger lane, a thread goes on with the one that it has.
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
  bool too_many_unread = false;
  if (sent % commands_in_block == 0) [[unlikely]] {
    too_many_unread = sent % most_unread == 0;
    if (sent % queue_sizes[queue->tier].period == 0) queues.current = nullptr;
  }
  // After this exchange an overflow lane that is full may be freed.
  const std::uint64_t published = sent * ProducerQueue::one_command + ProducerQueue::tracked_bit;
  const std::uint64_t before = queue->published.exchange(published, std::memory_order_seq_cst);
  if ((before & ProducerQueue::tracked_bit) == 0) announce(*queue, queue_class);
  return too_many_unread;
}

// A thread that is frozen before this holds up only the command that it is sending: the lane was
// empty when it was forgotten.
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

// A producer announces and then activates; this deactivates and then looks for an announcement.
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

// Each lane is read up to a count taken when the pass reaches it, so no producer starves another.
//
// Older lanes are read first. A thread with a backlog moves on to a new lane, and its timers are
// far cheaper to put in order if they arrive as they were added.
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
  queue.receipt.store(queue.received, std::memory_order_relaxed);
  budget.spend(count + 1);

  if (queue.received == queue.drain_end) {
    front = queue.link;
    if (!try_drop(queue, queue_class, budget)) queue.link = std::exchange(queues.done, &queue);
  }
  return {batch.data(), count};
}

/// Frees or forgets a lane that a pass has finished with. False if the next pass must visit it.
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
