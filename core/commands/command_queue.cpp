#include "commands/command_queue.hpp"

#include <algorithm>
#include <atomic>
#include <new>
#include <utility>

#include "commands/concurrent_queue.hpp"
#include "memory/lists.hpp"

namespace belfry::detail {
namespace {

/// A lane is forgotten after this many passes in a row that found it empty. One that speaks now and
/// then is spared announcing itself each time.
constexpr unsigned silent_passes = seam::tiny_budgets ? 1 : 4;

/// Blocks that any lane may take without allocating: enough for one to reach the backlog's limit.
constexpr std::size_t blocks_in_reserve = CommandQueue::backlog_limit / commands_in_block + 2;

/// The commands that an overflow lane takes. Its memory is then large enough to be a mapping of its
/// own, which goes back to the system when it is freed.
constexpr std::uint64_t overflow_size = 4 * CommandQueue::backlog_limit;

}  // namespace

/// ConcurrentQueue keeps every block that a producer has ever used. So a thread's permanent lane
/// takes only a short backlog. Beyond that the thread sends on overflow lanes. Each has a queue of
/// its own, and the timer thread frees it when it has been filled and read.
struct alignas(cache_line) Lane {
  static constexpr std::uint64_t known_bit = 1;

  explicit Lane(ConcurrentQueue& shared) : queue(shared), token(queue) {}
  explicit Lane(std::unique_ptr<ConcurrentQueue> own)
      : own_queue(std::move(own)), queue(*own_queue), token(queue) {}

  [[nodiscard]] bool is_overflow() const noexcept { return own_queue != nullptr; }

  /// Fails if more has been sent, so no command is left in a lane that nobody knows of. It releases
  /// `link` to the next announcement.
  [[nodiscard]] bool try_forget() noexcept {
    std::uint64_t all_received = received * 2 + known_bit;
    return published.compare_exchange_strong(all_received, received * 2, std::memory_order_seq_cst,
                                             std::memory_order_seq_cst);
  }

  std::unique_ptr<ConcurrentQueue> own_queue;
  ConcurrentQueue& queue;
  moodycamel::ProducerToken token;
  std::uint64_t sent = 0;
  // Twice `sent`, and whether the timer thread knows of this lane. An enqueue is only a release
  // store; this follows it, sequentially consistent on both sides, for the handshake with the mark.
  seam::Atomic<std::uint64_t> published{0};
  Lane* next = nullptr;  // among the permanent lanes

  // The timer thread's, but for `link` while the lane announces itself.
  alignas(cache_line) Lane* link = nullptr;
  std::uint64_t received = 0;
  std::atomic<std::uint64_t> receipt{0};  // a copy for the producer; relaxed, as it is only advice
  std::uint64_t pass_end = 0;
  unsigned empty_passes = 0;
};

struct CommandQueue::Parts {
  ConcurrentQueue queue{blocks_in_reserve * commands_in_block};
  GrowingList<Lane> permanent_lanes;  // after the queue: a token must be destroyed first
};

CommandQueue::CommandQueue() : parts_(std::make_unique<Parts>()) {}

// An overflow lane is announced when it is made and is never forgotten, so it is in one of these.
CommandQueue::~CommandQueue() {
  for (const Urgency urgency : active()) {
    const auto [fresh, to_do, done] = known_[urgency];
    Lane* const announced = inboxes_[urgency].announced.load(std::memory_order_acquire);
    for (Lane* list : {fresh, to_do, done, announced}) {
      while (list != nullptr) {
        Lane* const lane = std::exchange(list, list->link);
        if (lane->is_overflow()) delete lane;
      }
    }
  }
}

[[gnu::noinline]] void CommandQueue::choose_lane(Sender::Lanes& lanes, Urgency urgency) noexcept {
  if (lanes.permanent == nullptr) {
    std::unique_ptr<Lane> lane(new (std::nothrow) Lane(parts_->queue));
    if (!lane || !lane->token.valid()) return;
    lanes.permanent = &parts_->permanent_lanes.add(std::move(lane));
  }
  lanes.current = lanes.permanent;
  const std::uint64_t receipt = lanes.permanent->receipt.load(std::memory_order_relaxed);
  if (lanes.permanent->sent - receipt <= backlog_limit) return;
  std::unique_ptr<ConcurrentQueue> queue(new (std::nothrow) ConcurrentQueue(overflow_size));
  std::unique_ptr<Lane> overflow(queue ? new (std::nothrow) Lane(std::move(queue)) : nullptr);
  if (!overflow || !overflow->token.valid()) return;
  overflow->published.store(Lane::known_bit, std::memory_order_relaxed);
  lanes.current = overflow.release();
  announce(*lanes.current, urgency);
}

bool CommandQueue::send(Sender& sender, Urgency urgency, SlotIndex slot) noexcept {
  Sender::Lanes& lanes = sender.lanes[urgency];
  if (lanes.current == nullptr) [[unlikely]]
    choose_lane(lanes, urgency);
  Lane* const lane = lanes.current;
  if (lane == nullptr || !lane->queue.enqueue(lane->token, Command{slot, lane->sent}))
      [[unlikely]] {
    inboxes_[urgency].lost.store(true, std::memory_order_seq_cst);
    return activate(urgency), false;
  }
  const std::uint64_t sent = ++lane->sent;
  const bool long_run = sent % backlog_limit == 0;
  if (long_run && (!lane->is_overflow() || sent == overflow_size)) lanes.current = nullptr;
  // After this exchange an overflow lane that is full may be freed.
  const std::uint64_t before =
      lane->published.exchange(sent * 2 + Lane::known_bit, std::memory_order_seq_cst);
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
      earliest[clock] = smaller(earliest[clock], mark(urgency, clock));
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
    lanes.fresh = inbox.announced.exchange(nullptr, std::memory_order_seq_cst);
  }
  pass.some_were_lost = inbox.lost.load(std::memory_order_seq_cst) &&
                        inbox.lost.exchange(false, std::memory_order_seq_cst);
  return pass;
}

// Each lane is read up to a count taken when the pass reaches it, so no producer starves another.
std::span<const SlotIndex> CommandQueue::take(Urgency urgency, Batch& batch,
                                              Budget& budget) noexcept {
  KnownLanes& lanes = known_[urgency];
  Lane*& front = lanes.fresh != nullptr ? lanes.fresh : lanes.to_do;
  Lane& lane = *front;
  if (lane.received == lane.pass_end) {
    lane.pass_end = lane.published.load(std::memory_order_seq_cst) / 2;
    lane.empty_passes = lane.received == lane.pass_end ? lane.empty_passes + 1 : 0;
  }
  const std::size_t most = std::min({lane.pass_end - lane.received, batch.size(), budget.left()});
  const std::size_t count =
      most == 0 ? 0 : lane.queue.try_dequeue_bulk_from_producer(lane.token, batch.data(), most);
  lane.receipt.store(lane.received += count, std::memory_order_relaxed);
  budget.spend(count + 1);

  if (lane.received == lane.pass_end) {
    front = lane.link;
    if (lane.is_overflow() && lane.received == overflow_size) {
      delete &lane;
    } else if (lane.is_overflow() || lane.empty_passes < silent_passes || !lane.try_forget()) {
      lane.link = std::exchange(lanes.done, &lane);
    }
  }
  return {batch.data(), count};
}

}  // namespace belfry::detail
