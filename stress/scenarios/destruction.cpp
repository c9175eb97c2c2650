// A service is destroyed at the earliest moments that the contract allows. The sanitizers are half
// of the oracle here: nothing may touch what was freed.

#include <atomic>
#include <belfry/timer_service.hpp>
#include <memory>
#include <vector>

#include "scenarios/round.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;
using Service = std::unique_ptr<belfry::TimerService>;

/// Every adder's callback has signalled, but the adds may not have returned.
std::uint64_t destroy_under_adders(Round& round, Service timers) {
  Tally tally;
  belfry::Scheduler& scheduler = *timers;
  on_threads(round.threads + 1, round.random, [&](unsigned index, Random& /*own*/) {
    if (index != 0) {
      tally.added(scheduler.post(tally.callback()));
      return;
    }
    await("every post runs", [&] { return tally.runs() == round.threads; });
    timers.reset();
    require(tally.alive() == 0, "every callable is destroyed when the destructor returns");
  });
  tally.settle();
  return 2 * tally.accepted();
}

/// The callback that destroys the service may run before its own add returns.
std::uint64_t destroy_from_callback(Round& round, Service timers) {
  constexpr unsigned others = 20;
  Tally tally;
  belfry::Scheduler& scheduler = *timers;
  for (unsigned i = 0; i < others; ++i) {
    scheduler.run_every(1us + round.random.up_to(100us), tally.callback());
  }
  scheduler.post([&timers, runs_due = round.random.one_in(2), count = tally.callback()] {
    if (runs_due) timers->stop(belfry::Stop::run_due);
    timers.reset();
  });
  await("a service that its callback destroyed winds down", [&] { return tally.alive() == 0; });
  return others + 1 + tally.runs();
}

/// Handles may outlive their scheduler, so they may be dropped while it is destroyed.
std::uint64_t destroy_under_handles(Round& round, Service timers) {
  std::vector<Tally> tallies(round.threads);
  std::vector<belfry::ScopedTimer> handles;
  handles.reserve(tallies.size());
  for (Tally& tally : tallies) {
    handles.push_back(timers->every(1us + round.random.up_to(200us)).run_scoped(tally.callback()));
  }
  on_threads(round.threads + 1, round.random, [&](unsigned index, Random& own) {
    spin_for(own.up_to(50us));
    if (index == round.threads) return timers.reset();
    if (own.one_in(2)) handles[index].cancel();
    handles[index] = {};
    require(tallies[index].alive() == 0, "the callable is destroyed when its handle has gone");
  });
  return 2 * handles.size();
}

}  // namespace

std::uint64_t play_destruction(Round& round) {
  const auto destroy =
      round.random.pick({destroy_under_adders, destroy_from_callback, destroy_under_handles});
  return destroy(round, std::make_unique<belfry::TimerService>(round.any_options()));
}

}  // namespace stress
