// A lane that falls silent is forgotten, and announces itself with its next command.

#include <cstddef>

#include "cases/search.hpp"
#include "commands/command_queue.hpp"

namespace model {
namespace {

using belfry::Priority;
using belfry::detail::CommandQueue;

std::size_t commands_in_a_pass(CommandQueue& queue) {
  if (queue.silent(Priority::normal)) return 0;
  require(!queue.begin_pass(Priority::normal), "no command is lost");
  std::size_t count = 0;
  while (queue.in_pass(Priority::normal)) {
    belfry::detail::Budget budget;
    CommandQueue::Batch batch;
    count += queue.take(Priority::normal, batch, budget).size();
  }
  return count;
}

void send_on(CommandQueue& queue, CommandQueue::Lane*& lane) {
  require(!queue.send(lane, Priority::normal, belfry::detail::SlotIndex{1}), "it is no backlog");
}

void forgetting_against_send() {
  CommandQueue queue;
  CommandQueue::Lane* lane = nullptr;
  send_on(queue, lane);
  std::size_t received = commands_in_a_pass(queue);
  together(
      [&] {
        for (int pass = 0; pass < 3; ++pass) received += commands_in_a_pass(queue);
      },
      [&] {
        send_on(queue, lane);
        send_on(queue, lane);
      });
  require(received + commands_in_a_pass(queue) == 3, "a pass has all that was sent before it");
  require(commands_in_a_pass(queue) == 0 && queue.silent(Priority::normal), "it is forgotten");
}

TEST(Lanes, ForgettingAgainstSend) { check_all<forgetting_against_send>(3); }

void announcements_against_each_other() {
  CommandQueue queue;
  std::size_t received = 0;
  const auto speak = [&] {
    CommandQueue::Lane* lane = nullptr;
    send_on(queue, lane);
    yield();
    send_on(queue, lane);
  };
  together(speak, speak, speak, [&] {
    for (int pass = 0; pass < 4; ++pass) received += commands_in_a_pass(queue);
  });
  require(received + commands_in_a_pass(queue) == 6, "no lane is dropped, or listed twice");
}

TEST(Lanes, AnnouncementsAgainstEachOther) {
  check_at_random<announcements_against_each_other>(10'000);
}

}  // namespace
}  // namespace model
