// A crowd uses a TimerLoop whose thread waits on the descriptor alone, with no timeout.

#include <poll.h>

#include <belfry/timer_loop.hpp>
#include <thread>
#include <vector>

#include "scenarios/round.hpp"
#include "support/verdict.hpp"

namespace stress {
namespace {

void turn_once(belfry::TimerLoop& loop, Random& random) {
  // Asking must not swallow the readiness that the poll depends on.
  if (random.one_in(4)) require(loop.timeout_ms() >= -1, "timeout_ms suits poll");
  pollfd descriptor{.fd = loop.fd(), .events = POLLIN, .revents = 0};
  if (poll(&descriptor, 1, -1) != 1) return;

  if (random.one_in(3)) {
    std::vector<belfry::Task> tasks;
    const std::size_t taken = loop.take_due(tasks);
    require(taken == tasks.size(), "take_due counts what it appends");
    for (const belfry::Task& task : tasks) task();
  } else {
    const auto most = random.pick<std::size_t>({1, 16, SIZE_MAX, SIZE_MAX});
    require(loop.run_due(most) <= most, "run_due keeps to its maximum");
  }
}

}  // namespace

std::uint64_t play_loop(Round& round) {
  belfry::TimerLoop loop(round.any_options());
  Ledger ledger(loop, round.random);
  bool done = false;
  std::thread owner([&, random = round.random.split()]() mutable {
    while (!done) turn_once(loop, random);
  });

  round.crowd(ledger);
  const std::uint64_t operations = ledger.settle();
  loop.post([&] { done = true; });
  owner.join();
  return operations;
}

}  // namespace stress
