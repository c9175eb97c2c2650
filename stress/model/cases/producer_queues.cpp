// A producer queue that falls silent is forgotten, and announces itself with its next command.

#include <array>
#include <cstddef>

#include "cases/search.hpp"
#include "commands/command_queue.hpp"

namespace model {
namespace {

using belfry::detail::CommandQueue;
using belfry::detail::Sender;

constexpr auto queue_class = belfry::detail::queue_class_of(belfry::Priority::normal);

std::size_t commands_in_a_drain(CommandQueue& queue) {
  if (!queue.active().has(queue_class)) return 0;
  require(!queue.begin_drain(queue_class).some_were_lost, "no command is lost");
  std::size_t count = 0;
  while (queue.in_drain(queue_class)) {
    belfry::detail::Budget budget;
    CommandQueue::Batch batch;
    count += queue.take(queue_class, batch, budget).size();
  }
  queue.end_drain(queue_class);
  return count;
}

void send_on(CommandQueue& queue, Sender& sender) {
  require(!queue.send(sender, queue_class, belfry::detail::SlotIndex{1}), "it is no backlog");
}

void forgetting_against_send() {
  CommandQueue queue;
  Sender sender;
  send_on(queue, sender);
  std::size_t received = commands_in_a_drain(queue);
  together(
      [&] {
        for (int drain = 0; drain < 3; ++drain) received += commands_in_a_drain(queue);
      },
      [&] {
        send_on(queue, sender);
        send_on(queue, sender);
      });
  require(received + commands_in_a_drain(queue) == 3, "a drain has all that was sent before it");
  require(commands_in_a_drain(queue) == 0 && queue.active().empty(), "it is forgotten");
  queue.remove_sender(sender);
}

TEST(ProducerQueues, ForgettingAgainstSend) { check_all<forgetting_against_send>(3); }

// The timer thread may sleep once it has made a drain and found no queued deadline.
void queued_deadline_against_drain() {
  using belfry::detail::ClockKind;
  using belfry::detail::epoch;
  CommandQueue queue;
  Sender sender;
  const auto send_with_deadline = [&] {
    send_on(queue, sender);
    queue.note_queued_deadline(queue_class, ClockKind::steady, epoch);
  };
  send_with_deadline();
  std::size_t received = 0;
  together(
      [&] {
        for (unsigned drain = choose(3); drain < 3; ++drain) received += commands_in_a_drain(queue);
      },
      send_with_deadline);
  require(received == 2 || queue.earliest_queued()[ClockKind::steady] == epoch,
          "a command that has not been read has an active queued deadline");
  queue.remove_sender(sender);
}

TEST(ProducerQueues, QueuedDeadlineAgainstDrain) { check_all<queued_deadline_against_drain>(3); }

void announcements_against_each_other() {
  CommandQueue queue;
  std::size_t received = 0;
  std::array<Sender, 3> senders;
  const auto speaker = [&](Sender& sender) {
    return [&] {
      send_on(queue, sender);
      yield();
      send_on(queue, sender);
    };
  };
  together(speaker(senders[0]), speaker(senders[1]), speaker(senders[2]), [&] {
    for (int drain = 0; drain < 4; ++drain) received += commands_in_a_drain(queue);
  });
  require(received + commands_in_a_drain(queue) == 6, "no queue is dropped, or listed twice");
  for (Sender& sender : senders) queue.remove_sender(sender);
}

TEST(ProducerQueues, AnnouncementsAgainstEachOther) {
  check_at_random<announcements_against_each_other>(10'000);
}

// Whichever of the thread and the timer thread lets go of the queue last frees it. If neither does,
// its atomics show as leaked, and if both do, a use after free shows.
void exit_against_forgetting() {
  CommandQueue queue;
  Sender sender;
  send_on(queue, sender);
  std::size_t received = 0;
  together(
      [&] {
        for (int drain = 0; drain < 3; ++drain) received += commands_in_a_drain(queue);
      },
      [&] { queue.remove_sender(sender); });
  require(received + commands_in_a_drain(queue) == 1, "a command outlives its thread");
  require(queue.active().empty(), "one drain frees an orphan");
}

TEST(ProducerQueues, ExitAgainstForgetting) { check_all<exit_against_forgetting>(3); }

// The orphan may be adopted, used and orphaned again while the timer thread is about to free it.
void adoption_against_freeing() {
  CommandQueue queue;
  const auto short_life = [&] {
    Sender sender;
    send_on(queue, sender);
    queue.remove_sender(sender);
  };
  short_life();
  std::size_t received = 0;
  together([&] { received += commands_in_a_drain(queue); }, short_life);
  require(received + commands_in_a_drain(queue) == 2, "no queue is freed with a command in it");
  require(queue.active().empty(), "one drain frees an orphan");
}

TEST(ProducerQueues, AdoptionAgainstFreeing) { check_all<adoption_against_freeing>(3); }

}  // namespace
}  // namespace model
