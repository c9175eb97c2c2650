#include "commands/command_queue.hpp"

#include <algorithm>
#include <array>
#include <atomic>

#include "commands/concurrent_queue.hpp"
#include "commands/growing_list.hpp"
#include "os/seam.hpp"

namespace belfry::detail {
namespace {

// Commands are delivered this many at a time: enough to fetch their slots ahead of use.
using Batch = std::array<SlotIndex, 256>;

}  // namespace

struct alignas(cache_line) CommandQueue::Lane {
  explicit Lane(ConcurrentQueue& queue) : token(queue) {}

  moodycamel::ProducerToken token;
  // An enqueue is only a release store. This count follows it, sequentially consistent on both
  // sides, as the queue's half of the handshake in doorbell.hpp. It also gives a drain its end.
  seam::Atomic<std::uint64_t> sent{0};
  Lane* next = nullptr;
  alignas(cache_line) std::uint64_t received = 0;  // the timer thread's
};

struct CommandQueue::Parts {
  std::span<const SlotIndex> dequeue(Lane& lane, Batch& batch, std::uint64_t wanted) noexcept {
    const std::size_t most = std::min<std::uint64_t>(wanted, batch.size());
    return {batch.data(), queue.try_dequeue_bulk_from_producer(lane.token, batch.data(), most)};
  }

  ConcurrentQueue queue{0};
  GrowingList<Lane> lanes;         // after the queue: a token must be destroyed first
  seam::Atomic<bool> lost{false};  // ordered as `sent` is, for which it stands in
};

CommandQueue::CommandQueue() : parts_(std::make_unique<Parts>()) {}
CommandQueue::~CommandQueue() = default;

// A token keeps the blocks that it has used, so filling the lane once is how it reserves them.
CommandQueue::Lane& CommandQueue::open_lane() {
  auto lane = std::make_unique<Lane>(parts_->queue);
  if (!lane->token.valid()) throw std::bad_alloc();
  std::uint64_t filled = 0;
  while (filled < backlog_limit + QueueTraits::BLOCK_SIZE &&
         parts_->queue.enqueue(lane->token, Command{SlotIndex::none})) {
    ++filled;
  }
  Batch ignored;
  while (filled > 0) filled -= parts_->dequeue(*lane, ignored, filled).size();
  return parts_->lanes.add(std::move(lane));
}

bool CommandQueue::send(Lane* lane, SlotIndex slot) noexcept {
  if (lane == nullptr || !parts_->queue.enqueue(lane->token, Command{slot})) {
    parts_->lost.store(true, std::memory_order_seq_cst);
    return false;
  }
  const std::uint64_t sent = lane->sent.load(std::memory_order_relaxed) + 1;  // the only writer
  lane->sent.store(sent, std::memory_order_seq_cst);
  return sent % backlog_limit == 0;
}

// Lane by lane, so no producer can starve another.
void CommandQueue::drain(Receiver& receiver) noexcept {
  Batch batch;
  for (Lane* lane = parts_->lanes.first(); lane != nullptr; lane = lane->next) {
    const std::uint64_t sent = lane->sent.load(std::memory_order_seq_cst);
    while (lane->received != sent) {
      const auto slots = parts_->dequeue(*lane, batch, sent - lane->received);
      lane->received += slots.size();
      receiver.look_at(slots);
    }
  }
  if (parts_->lost.load(std::memory_order_seq_cst) &&
      parts_->lost.exchange(false, std::memory_order_seq_cst)) {
    receiver.look_at_all_queued();
  }
}

}  // namespace belfry::detail
