#include "commands/command_queue.hpp"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <numeric>
#include <thread>
#include <vector>

#include "support/memory.hpp"
#include "support/testing.hpp"

namespace belfry::detail {
namespace {

using namespace std::chrono_literals;

/// One sender, whose commands count upwards.
class CommandQueues : public testing::Test {
 protected:
  static constexpr QueueClass queue_class = queue_class_of(Priority::normal);
  static constexpr std::uint32_t limit = CommandQueue::commands_per_wakeup;

  ~CommandQueues() override { end_thread(); }

  /// The next send is as if from a new thread.
  void end_thread() { queue.remove_sender(sender_); }

  /// Counts the sends that asked for the timer thread to be woken.
  std::uint32_t send(std::uint32_t commands) {
    std::uint32_t wakes = 0;
    for (std::uint32_t i = 0; i < commands; ++i) {
      if (queue.send(sender_, queue_class, SlotIndex{++sent_})) ++wakes;
    }
    return wakes;
  }

  /// In small batches, so that each of the queue's blocks is read in several parts.
  std::vector<std::uint32_t> drain_once() {
    std::vector<std::uint32_t> read;
    EXPECT_FALSE(queue.begin_drain(queue_class).some_were_lost);
    while (queue.in_drain(queue_class)) {
      CommandQueue::Batch batch;
      Budget budget(100);
      for (const SlotIndex slot : queue.take(queue_class, batch, budget))
        read.push_back(static_cast<std::uint32_t>(slot));
    }
    queue.end_drain(queue_class);
    return read;
  }

  /// Each command that was sent since the last such drain comes once, in any order.
  void expect_a_drain_with(std::uint32_t commands) {
    std::vector<std::uint32_t> expected(commands);
    std::iota(expected.begin(), expected.end(), received_ + 1);
    received_ += commands;
    std::vector<std::uint32_t> read = drain_once();
    std::ranges::sort(read);
    EXPECT_EQ(read, expected);
  }

  CommandQueue queue;

 private:
  Sender sender_;
  std::uint32_t sent_ = 0;
  std::uint32_t received_ = 0;
};

// 8,192 commands fill the queue's index of blocks exactly. The next one then overwrites the entry
// of the very block that it reuses.
TEST_F(CommandQueues, ReuseAProducerQueueAfterABacklogWithNoRaceToReport) {
  for (const std::uint32_t backlog : {8'192U, 256U, 7'936U, 8'448U, 32'768U}) {
    std::atomic<int> turn{0};  // relaxed, so that ThreadSanitizer sees only the queue's own order
    const auto wait_for = [&](int wanted) {
      while (turn.load(std::memory_order_relaxed) != wanted) std::this_thread::yield();
    };
    std::thread producer([&] {
      send(backlog);
      turn.store(1, std::memory_order_relaxed);
      wait_for(2);
      send(backlog);
    });
    wait_for(1);
    expect_a_drain_with(backlog);
    turn.store(2, std::memory_order_relaxed);
    producer.join();
    expect_a_drain_with(backlog);
  }
}

TEST_F(CommandQueues, AskForAWakeUpOnceInEachLongRun) {
  EXPECT_EQ(send(limit - 1), 0U);
  EXPECT_EQ(send(1), 1U);
  EXPECT_EQ(send(10 * limit), 10U);
}

TEST_F(CommandQueues, DeliverWhatOverflowsEvenOnAProducerQueueThatHasLongBeenSilent) {
  send(11 * limit);
  expect_a_drain_with(11 * limit);
  for (int drain = 0; drain < 10; ++drain) expect_a_drain_with(0);
  send(5 * limit);
  expect_a_drain_with(5 * limit);
}

TEST_F(CommandQueues, GiveBackTheMemoryOfABacklogOnceItIsRead) {
  if (BELFRY_SANITIZED) GTEST_SKIP() << "a sanitizer's own memory would be counted";
  constexpr std::uint32_t backlog = 1'000'000;
  const std::int64_t baseline = test::resident_baseline();
  send(backlog);
  const std::int64_t peak = test::resident_bytes() - baseline;
  EXPECT_GT(peak, std::int64_t{backlog} * 3);
  EXPECT_EQ(drain_once().size(), backlog);
  EXPECT_LT(test::resident_baseline() - baseline, peak / 10);
}

TEST_F(CommandQueues, ForgetASilentProducerQueueUntilItSpeaksAgain) {
  for (int round = 0; round < 2; ++round) {
    EXPECT_TRUE(queue.active().empty());
    send(1);
    EXPECT_EQ(queue.active(), QueueClasses::of(queue_class));
    expect_a_drain_with(1);
    for (int drain = 0; drain < 4; ++drain) expect_a_drain_with(0);
  }
}

TEST_F(CommandQueues, ForgetASilentOverflowQueueToo) {
  send(2 * limit + 1);
  expect_a_drain_with(2 * limit + 1);
  for (int drain = 0; drain < 4; ++drain) expect_a_drain_with(0);
  EXPECT_TRUE(queue.active().empty());
}

TEST_F(CommandQueues, DeliverWhatThreadsSentBeforeTheyExitedAndThenHaveNothingToVisit) {
  for (const std::uint32_t burst : {1U, limit, 2 * limit + 1, 7 * limit}) {
    for (int thread = 0; thread < 3; ++thread) {
      send(burst);
      end_thread();
    }
    expect_a_drain_with(3 * burst);
    EXPECT_TRUE(queue.active().empty());
  }
}

TEST_F(CommandQueues, KeepTheEarliestDeadlineOfEachClockAndGiveItToTheNextDrain) {
  send(1);
  for (const Duration time : {2s, 1s, 3s})
    queue.note_queued_deadline(queue_class, ClockKind::boot, epoch + time);
  EXPECT_EQ(queue.earliest_queued()[ClockKind::boot], epoch + 1s);
  EXPECT_EQ(queue.earliest_queued()[ClockKind::steady], never);
  EXPECT_EQ(queue.earliest_queued(QueueClass::most, ClockKind::boot), never);
  EXPECT_EQ(queue.begin_drain(queue_class).earliest_queued[ClockKind::boot], epoch + 1s);
  EXPECT_EQ(queue.earliest_queued()[ClockKind::boot], never);
}

}  // namespace
}  // namespace belfry::detail
