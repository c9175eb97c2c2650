// Each thread adds timers whose deadlines never decrease, among others that it cancels so that
// slots are reused at once. With one runner, they must start in the order they were added.

#include <algorithm>
#include <array>
#include <belfry/timer_service.hpp>
#include <vector>

#include "scenarios/round.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

/// One thread's timers of one priority.
class Procession {
 public:
  void add_next(const belfry::Schedule& plan, Tally& tally) {
    tally.added(plan.run([this, place = added_++, count = tally.callback()] {
      require(started_++ == place, "one thread's timers start in the order they came due");
      count();
    }));
  }

 private:
  std::uint64_t added_ = 0;    // the producer's
  std::uint64_t started_ = 0;  // the runner's
};

}  // namespace

std::uint64_t play_order(Round& round) {
  static constexpr std::array priorities{belfry::Priority::normal, belfry::Priority::high};
  std::vector<std::array<Procession, priorities.size()>> processions(round.threads);
  Tally tally;
  belfry::Options options = round.any_options();
  options.workers = std::min(options.workers, 1U);
  belfry::TimerService timers(options);

  on_threads(round.threads, round.random, [&](unsigned index, Random& own) {
    const auto lead = own.pick<Duration>({0us, 20us, 300us, 2ms});
    TimePoint deadline = Clock::now();
    round.repeat(4'000 / round.threads + 1, [&] {
      if (own.one_in(2)) {
        tally.cancelled(timers.cancel(tally.added(timers.run_after(lead, tally.callback()))));
      }
      if (own.one_in(4)) deadline = std::max(deadline, Clock::now() + own.up_to(lead));
      const std::size_t level = own.below(priorities.size());
      const belfry::Schedule plan = timers.at(deadline).priority(priorities[level]);
      processions[index][level].add_next(own.one_in(8) ? plan.precise() : plan, tally);
    });
  });
  tally.settle();
  require_empty(timers);
  return 2 * tally.accepted();
}

}  // namespace stress
