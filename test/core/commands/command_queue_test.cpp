#include "commands/command_queue.hpp"

#include <gtest/gtest.h>

#include <atomic>
#include <cstdint>
#include <thread>

namespace belfry::detail {
namespace {

/// One lane, whose commands count upwards. A producer and a reader take turns on it.
class Turns {
 public:
  void send(std::uint32_t commands) {
    for (std::uint32_t i = 0; i < commands; ++i) {
      static_cast<void>(queue_.send(lane_, Priority::normal, SlotIndex{++sent_}));
    }
  }

  /// In small slices, so that each of the queue's blocks is read in several parts.
  void read_a_pass() {
    EXPECT_FALSE(queue_.begin_pass(Priority::normal));
    while (queue_.in_pass(Priority::normal)) {
      CommandQueue::Batch batch;
      Budget budget(100);
      for (const SlotIndex slot : queue_.take(Priority::normal, batch, budget)) {
        if (slot == SlotIndex{in_order_ + 1}) ++in_order_;
      }
    }
  }

  // Relaxed, so that ThreadSanitizer sees only the order that the queue itself gives.
  void pass() { turn_.fetch_add(1, std::memory_order_relaxed); }
  void wait_for(int turn) const {
    while (turn_.load(std::memory_order_relaxed) != turn) std::this_thread::yield();
  }

  [[nodiscard]] std::uint32_t read_in_order() const { return in_order_; }

 private:
  CommandQueue queue_;
  CommandQueue::Lane* lane_ = nullptr;
  std::uint32_t sent_ = 0;
  std::uint32_t in_order_ = 0;
  std::atomic<int> turn_{0};
};

// 8,192 and 16,384 commands fill the queue's index of blocks exactly. The next one then overwrites
// the entry of the very block that it reuses.
TEST(CommandQueue, ALaneIsReusedAfterABacklogWithNoRaceToReport) {
  for (const std::uint32_t backlog : {256U, 7'936U, 8'192U, 8'448U, 16'384U}) {
    Turns turns;
    std::thread producer([&] {
      turns.send(backlog);
      turns.pass();
      turns.wait_for(2);
      turns.send(backlog);
    });
    turns.wait_for(1);
    turns.read_a_pass();
    turns.pass();
    producer.join();
    turns.read_a_pass();
    EXPECT_EQ(turns.read_in_order(), 2 * backlog);
  }
}

}  // namespace
}  // namespace belfry::detail
