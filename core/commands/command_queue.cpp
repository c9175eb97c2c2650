#include "commands/command_queue.hpp"

#include <algorithm>
#include <atomic>
#include <new>
#include <utility>

#include "commands/concurrent_queue.hpp"
#include "commands/growing_list.hpp"

namespace belfry::detail {
namespace {

/// A lane is forgotten after this many passes in a row that found it empty. One that speaks now and
/// then, as an event loop's own does, is spared announcing itself each time.
constexpr unsigned silent_passes = seam::tiny_budgets ? 1 : 4;

/// Blocks that any lane may take without allocating: enough for one to reach the backlog's limit.
constexpr std::size_t blocks_in_reserve = CommandQueue::backlog_limit / commands_in_block + 2;

}  // namespace

struct alignas(cache_line) CommandQueue::Lane {
  static constexpr std::uint64_t known_bit = 1;

  explicit Lane(ConcurrentQueue& queue) : token(queue) {}

  /// Fails if more has been sent, so no command is left in a lane that nobody knows of. It releases
  /// `link` to the next announcement.
  [[nodiscard]] bool try_forget() noexcept {
    std::uint64_t all_received = received * 2 + known_bit;
    return published.compare_exchange_strong(all_received, received * 2, std::memory_order_seq_cst,
                                             std::memory_order_seq_cst);
  }

  moodycamel::ProducerToken token;
  std::uint64_t sent = 0;
  // Twice `sent`, and whether the timer thread knows of this lane. An enqueue is only a release
  // store; this follows it, sequentially consistent on both sides, for the handshake.
  seam::Atomic<std::uint64_t> published{0};
  Lane* next = nullptr;  // among all lanes

  // The timer thread's, but for `link` while the lane announces itself.
  alignas(cache_line) Lane* link = nullptr;
  std::uint64_t received = 0;
  std::uint64_t pass_end = 0;
  unsigned empty_passes = 0;
};

struct CommandQueue::Parts {
  ConcurrentQueue queue{blocks_in_reserve * commands_in_block};
  GrowingList<Lane> lanes;  // after the queue: a token must be destroyed first
};

CommandQueue::CommandQueue() : parts_(std::make_unique<Parts>()) {}
CommandQueue::~CommandQueue() = default;

[[gnu::noinline]] CommandQueue::Lane* CommandQueue::open_lane() noexcept {
  std::unique_ptr<Lane> lane(new (std::nothrow) Lane(parts_->queue));
  return lane && lane->token.valid() ? &parts_->lanes.add(std::move(lane)) : nullptr;
}

[[gnu::noinline]] bool CommandQueue::send(Lane*& lane, Priority priority, SlotIndex slot) noexcept {
  if (lane == nullptr) [[unlikely]]
    lane = open_lane();
  if (lane == nullptr || !parts_->queue.enqueue(lane->token, Command{slot, lane->sent}))
      [[unlikely]] {
    inboxes_[priority].lost.store(true, std::memory_order_seq_cst);
    return false;
  }
  const std::uint64_t before =
      lane->published.exchange(++lane->sent * 2 + Lane::known_bit, std::memory_order_seq_cst);
  if ((before & Lane::known_bit) == 0) announce(*lane, priority);
  return lane->sent % backlog_limit == 0;
}

// A thread that is frozen before this holds up only the command that it is sending: the lane was
// empty when it was forgotten.
void CommandQueue::announce(Lane& lane, Priority priority) noexcept {
  seam::Atomic<Lane*>& announced = inboxes_[priority].announced;
  lane.link = announced.load(std::memory_order_relaxed);
  while (!announced.compare_exchange_weak(lane.link, &lane, std::memory_order_seq_cst,
                                          std::memory_order_relaxed)) {
  }
}

bool CommandQueue::begin_pass(Priority priority) noexcept {
  Inbox& inbox = inboxes_[priority];
  Reading& lanes = reading_[priority];
  lanes.to_do = std::exchange(lanes.done, nullptr);
  if (inbox.announced.load(std::memory_order_seq_cst) != nullptr) {
    lanes.fresh = inbox.announced.exchange(nullptr, std::memory_order_seq_cst);
  }
  return inbox.lost.load(std::memory_order_seq_cst) &&
         inbox.lost.exchange(false, std::memory_order_seq_cst);
}

// Each lane is read up to a count taken when the pass reaches it, so no producer starves another.
std::span<const SlotIndex> CommandQueue::take(Priority priority, Batch& batch,
                                              Budget& budget) noexcept {
  Reading& lanes = reading_[priority];
  Lane*& front = lanes.fresh != nullptr ? lanes.fresh : lanes.to_do;
  Lane& lane = *front;
  if (lane.received == lane.pass_end) {
    lane.pass_end = lane.published.load(std::memory_order_seq_cst) / 2;
    lane.empty_passes = lane.received == lane.pass_end ? lane.empty_passes + 1 : 0;
  }
  const std::size_t most = std::min({lane.pass_end - lane.received, batch.size(), budget.left()});
  const std::size_t count =
      most == 0 ? 0 : parts_->queue.try_dequeue_bulk_from_producer(lane.token, batch.data(), most);
  lane.received += count;
  budget.spend(count + 1);

  if (lane.received == lane.pass_end) {
    front = lane.link;
    if (lane.empty_passes < silent_passes || !lane.try_forget()) {
      lane.link = std::exchange(lanes.done, &lane);
    }
  }
  return {batch.data(), count};
}

}  // namespace belfry::detail
