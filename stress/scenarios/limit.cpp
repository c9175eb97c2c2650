// A crowd presses against Options::max_timers. Afterwards the limit must still be exact.

#include <belfry/timer_service.hpp>

#include "scenarios/round.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

std::uint64_t fill_to_the_limit(Round& round, belfry::Scheduler& timers, std::size_t limit) {
  Tally tally;
  on_threads(round.threads, round.random, [&](unsigned /*index*/, Random& /*own*/) {
    while (tally.added(timers.after(far_off).try_run([] {}))) {
      require(tally.accepted() <= limit, "no more than max_timers are live");
    }
  });
  require(tally.accepted() == limit, "max_timers admits exactly that many");
  require(timers.size() == limit, "size() is exact at rest");
  return limit;
}

}  // namespace

std::uint64_t play_limit(Round& round) {
  belfry::Options options = round.any_options();
  options.max_timers = round.random.pick({1U, 7U, 100U});
  belfry::TimerService timers(options);
  Ledger ledger(timers, round.random);
  round.crowd(ledger);
  const std::uint64_t operations = ledger.settle();
  return operations + fill_to_the_limit(round, timers, options.max_timers);
}

}  // namespace stress
