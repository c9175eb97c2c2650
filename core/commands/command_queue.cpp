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
constexpr unsigned silent_passes = seam::tiny_budgets ? 1 : 4;

constexpr std::uint64_t overflow_size = 4 * CommandQueue::backlog_limit;

struct LaneSize {
  /// The commands that it has room for when it is made.
  std::size_t room;
  /// A thread chooses its lane again after this many, and leaves one that has more unread.
  std::uint64_t period;
};

constexpr Per<LaneKind, 3, LaneSize> lane_sizes{{{
    {commands_in_block, commands_in_block},
    {2 * CommandQueue::backlog_limit + commands_in_block, CommandQueue::backlog_limit},
    {overflow_size, overflow_size},
}}};

/// To unmap a lane takes about as long as this many steps.
constexpr std::size_t steps_to_free_a_lane = 32;

}  // namespace

/// Each lane has a queue of its own, since a queue frees nothing of a producer that has gone, and
/// visits all of them to make a new one.
struct alignas(cache_line) Lane {
  // The parts of `published`.
  static constexpr std::uint64_t known_bit = 1;   // the timer thread will come to this lane
  static constexpr std::uint64_t orphan_bit = 2;  // changes only under the orphans' lock
  static constexpr std::uint64_t one_command = 4;

  /// Its counts begin at `count`, which is a whole number of blocks.
  Lane(LaneKind which, std::uint64_t count)
      : queue(lane_sizes[which].room),
        token(queue),
        kind(which),
        sent(count),
        received(count),
        receipt(count),
        pass_end(count) {}

  [[nodiscard]] bool is_overflow() const noexcept { return kind == LaneKind::overflow; }
  [[nodiscard]] bool has_backlog() const noexcept {
    return sent - receipt.load(std::memory_order_relaxed) > lane_sizes[kind].period;
  }

  /// What `published` holds if the timer thread has read every command, and a thread has the lane.
  [[nodiscard]] std::uint64_t all_received() const noexcept {
    return received * one_command + known_bit;
  }

  /// Fails if more has been sent, so no command is left in a lane that nobody knows of, and fails
  /// for an orphan. It releases the lane to the next announcement, or to the thread that frees it.
  [[nodiscard]] bool try_forget() noexcept {
    std::uint64_t expected = all_received();
    return published.compare_exchange_strong(expected, expected - known_bit,
                                             std::memory_order_seq_cst, std::memory_order_seq_cst);
  }

  ConcurrentQueue queue;
  moodycamel::ProducerToken token;
  const LaneKind kind;
  std::uint64_t sent;
  // `sent`, and the two bits. An enqueue is only a release store; this follows it, sequentially
  // consistent on both sides, for the handshake with the mark.
  seam::Atomic<std::uint64_t> published{0};

  // The timer thread's, but for `link` while the lane announces itself.
  alignas(cache_line) Lane* link = nullptr;
  std::uint64_t received;
  std::atomic<std::uint64_t> receipt;  // a copy for the producer; relaxed, as it is only advice
  std::uint64_t pass_end;
  unsigned empty_passes = 0;
  bool seemed_orphaned = false;  // when the pass reached it

  // Among the orphans.
  Lane* next = nullptr;
  Lane* previous = nullptr;
};

/// The lanes that have no thread, and that the timer thread knows of. Only a thread that exits
/// waits for the lock. It also hands a lane's sending side from one thread to the next.
class CommandQueue::Orphans {
 public:
  /// Acquires the timer thread's last use of a lane that it has forgotten.
  void add(Lane& lane, Urgency urgency) noexcept {
    std::unique_ptr<Lane> owned(&lane);
    const std::lock_guard lock(lock_);
    const std::uint64_t before =
        lane.published.fetch_or(Lane::orphan_bit, std::memory_order_seq_cst);
    if ((before & Lane::known_bit) == 0) return;
    GrowingList<Lane>& lanes = lists_[urgency][lane.kind];
    lanes.add(std::move(owned));
    lanes.link_backwards();  // so that the timer thread does not have to
  }

  [[nodiscard]] Lane* try_adopt(LaneKind kind, Urgency urgency) noexcept {
    GrowingList<Lane>& lanes = lists_[urgency][kind];
    if (lanes.first() == nullptr) return nullptr;
    const std::unique_lock lock(lock_, std::try_to_lock);
    Lane* const lane = lock ? lanes.first() : nullptr;
    if (lane == nullptr) return nullptr;
    lane->published.fetch_sub(Lane::orphan_bit, std::memory_order_seq_cst);
    return lanes.remove(*lane).release();
  }

  /// By the timer thread. Gives null unless the lane is an orphan whose commands have all been
  /// read.
  [[nodiscard]] std::unique_ptr<Lane> try_remove(Lane& lane, Urgency urgency) noexcept {
    const std::unique_lock lock(lock_, std::try_to_lock);
    if (!lock) return nullptr;
    const std::uint64_t published = lane.published.load(std::memory_order_relaxed);
    if (published != lane.all_received() + Lane::orphan_bit) return nullptr;
    return lists_[urgency][lane.kind].remove(lane);
  }

 private:
  SpinLock lock_;
  PerUrgency<Per<LaneKind, lane_sizes.values.size(), GrowingList<Lane>>> lists_;
};

CommandQueue::CommandQueue() : orphans_(std::make_unique<Orphans>()) {}

// Besides the orphans, only overflow lanes that were filled and not read are left.
CommandQueue::~CommandQueue() {
  for (const Urgency urgency : active()) {
    const auto [newest_first, fresh, to_do, done] = known_[urgency];
    Lane* const announced = inboxes_[urgency].announced.load(std::memory_order_acquire);
    for (Lane* list : {newest_first, fresh, to_do, done, announced}) {
      while (list != nullptr) {
        Lane* const lane = std::exchange(list, list->link);
        if (lane->is_overflow() && lane->sent == overflow_size) delete lane;
      }
    }
  }
}

void CommandQueue::resign(Sender& sender) noexcept {
  local.give_back(sender.permit);
  for (const Priority priority : highest_first) {
    for (const Urgency urgency : Urgencies::of(priority)) {
      const auto [current, starter, permanent] = std::exchange(sender.lanes[urgency], {});
      Lane* const overflow = current != nullptr && current->is_overflow() ? current : nullptr;
      for (Lane* const lane : {starter, permanent, overflow}) {
        if (lane != nullptr) orphans_->add(*lane, urgency);
      }
    }
  }
}

/// Gives null without memory. A new lane counts on from `sent`.
Lane* CommandQueue::obtain_lane(LaneKind kind, Urgency urgency, std::uint64_t sent) noexcept {
  if (Lane* const orphan = orphans_->try_adopt(kind, urgency)) return orphan;
  std::unique_ptr<Lane> lane(new (std::nothrow) Lane(kind, sent));
  return lane && lane->token.valid() ? lane.release() : nullptr;
}

// Without memory for a larger lane, a thread goes on with the one that it has.
[[gnu::noinline]] void CommandQueue::choose_lane(Sender::Lanes& lanes, Urgency urgency) noexcept {
  if (lanes.starter == nullptr) lanes.starter = obtain_lane(LaneKind::starter, urgency, 0);
  if (lanes.starter == nullptr) return;
  if (lanes.permanent == nullptr && lanes.starter->has_backlog()) {
    const std::uint64_t blocks = lanes.starter->sent / commands_in_block;
    lanes.permanent = obtain_lane(LaneKind::permanent, urgency, blocks * commands_in_block);
  }
  lanes.current = lanes.permanent != nullptr ? lanes.permanent : lanes.starter;
  if (lanes.permanent == nullptr || !lanes.permanent->has_backlog()) return;
  if (Lane* const overflow = obtain_lane(LaneKind::overflow, urgency, 0)) lanes.current = overflow;
}

bool CommandQueue::send(Sender& sender, Urgency urgency, SlotIndex slot) noexcept {
  Sender::Lanes& lanes = sender.lanes[urgency];
  if (lanes.current == nullptr) [[unlikely]]
    choose_lane(lanes, urgency);
  Lane* const lane = lanes.current;
  if (lane == nullptr || !lane->queue.enqueue(lane->token, Command{slot, lane->sent}))
      [[unlikely]] {
    inboxes_[urgency].lost.store(true, std::memory_order_seq_cst);
    activate(urgency);
    return false;
  }
  ++lane->sent;
  const std::uint64_t sent = lane->sent;
  bool long_run = false;
  if (sent % commands_in_block == 0) [[unlikely]] {
    long_run = sent % backlog_limit == 0;
    if (sent % lane_sizes[lane->kind].period == 0) lanes.current = nullptr;
  }
  // After this exchange an overflow lane that is full may be freed.
  const std::uint64_t published = sent * Lane::one_command + Lane::known_bit;
  const std::uint64_t before = lane->published.exchange(published, std::memory_order_seq_cst);
  if ((before & Lane::known_bit) == 0) announce(*lane, urgency);
  return long_run;
}

// A thread that is frozen before this holds up only the command that it is sending: the lane was
// empty when it was forgotten.
[[gnu::noinline]] void CommandQueue::announce(Lane& lane, Urgency urgency) noexcept {
  seam::Atomic<Lane*>& announced = inboxes_[urgency].announced;
  lane.link = announced.load(std::memory_order_relaxed);
  while (!announced.compare_exchange_weak(lane.link, &lane, std::memory_order_seq_cst,
                                          std::memory_order_relaxed)) {
  }
  activate(urgency);
}

void CommandQueue::activate(Urgency urgency) noexcept {
  active_.fetch_or(Urgencies::of(urgency).bits, std::memory_order_seq_cst);
}

PerClock<Instant> CommandQueue::marks() const noexcept {
  PerClock<Instant> earliest = on_all_clocks(never);
  for (const Urgency urgency : active()) {
    for (const ClockKind clock : all_clocks)
      earliest[clock] = std::min(earliest[clock], mark(urgency, clock));
  }
  return earliest;
}

// A producer announces and then activates; this deactivates and then looks for an announcement.
void CommandQueue::end_pass(Urgency urgency) noexcept {
  if (known_[urgency].done != nullptr) return;
  active_.fetch_and(~Urgencies::of(urgency).bits, std::memory_order_seq_cst);
  const Inbox& inbox = inboxes_[urgency];
  if (inbox.announced.load(std::memory_order_seq_cst) != nullptr ||
      inbox.lost.load(std::memory_order_seq_cst)) {
    activate(urgency);
  }
}

CommandQueue::Pass CommandQueue::begin_pass(Urgency urgency) noexcept {
  Inbox& inbox = inboxes_[urgency];
  Pass pass;
  for (const ClockKind clock : all_clocks) {
    if (mark(urgency, clock) == never) continue;
    pass.marks[clock] = inbox.marks[clock].exchange(never, std::memory_order_seq_cst);
  }
  KnownLanes& lanes = known_[urgency];
  lanes.to_do = std::exchange(lanes.done, nullptr);
  if (inbox.announced.load(std::memory_order_seq_cst) != nullptr) {
    lanes.newest_first = inbox.announced.exchange(nullptr, std::memory_order_seq_cst);
  }
  pass.some_were_lost = inbox.lost.load(std::memory_order_seq_cst) &&
                        inbox.lost.exchange(false, std::memory_order_seq_cst);
  return pass;
}

// Each lane is read up to a count taken when the pass reaches it, so no producer starves another.
//
// Older lanes are read first. A thread with a backlog moves on to a new lane, and its timers are
// far cheaper to put in order if they arrive as they were added.
std::span<const SlotIndex> CommandQueue::take(Urgency urgency, Batch& batch,
                                              Budget& budget) noexcept {
  KnownLanes& lanes = known_[urgency];
  if (lanes.newest_first != nullptr) {
    Lane& newest = *std::exchange(lanes.newest_first, lanes.newest_first->link);
    newest.link = std::exchange(lanes.fresh, &newest);
    budget.spend();
    return {};
  }
  Lane*& front = lanes.to_do != nullptr ? lanes.to_do : lanes.fresh;
  Lane& lane = *front;
  if (lane.received == lane.pass_end) {
    const std::uint64_t published = lane.published.load(std::memory_order_seq_cst);
    lane.pass_end = published / Lane::one_command;
    lane.seemed_orphaned = (published & Lane::orphan_bit) != 0;
    lane.empty_passes = lane.received == lane.pass_end ? lane.empty_passes + 1 : 0;
  }
  const std::size_t most = std::min({lane.pass_end - lane.received, batch.size(), budget.left()});
  const std::size_t count =
      most == 0 ? 0 : lane.queue.try_dequeue_bulk_from_producer(lane.token, batch.data(), most);
  lane.received += count;
  lane.receipt.store(lane.received, std::memory_order_relaxed);
  budget.spend(count + 1);

  if (lane.received == lane.pass_end) {
    front = lane.link;
    if (!try_drop(lane, urgency, budget)) lane.link = std::exchange(lanes.done, &lane);
  }
  return {batch.data(), count};
}

/// Frees or forgets a lane that a pass has finished with. False if the next pass must visit it.
inline bool CommandQueue::try_drop(Lane& lane, Urgency urgency, Budget& budget) noexcept {
  std::unique_ptr<Lane> finished;
  if (lane.is_overflow() && lane.received == overflow_size) {
    finished.reset(&lane);
  } else if (lane.seemed_orphaned) {
    finished = orphans_->try_remove(lane, urgency);
  }
  if (!finished) return lane.empty_passes >= silent_passes && lane.try_forget();
  budget.spend(steps_to_free_a_lane);
  return true;
}

}  // namespace belfry::detail
