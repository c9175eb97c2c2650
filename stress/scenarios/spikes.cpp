// Threads add bursts of timers and cancel nearly all, while they and one more thread trim. The
// timers that are left must be untouched, and no old id may reach a timer of the next burst.

#include <algorithm>
#include <array>
#include <atomic>
#include <belfry/timer_service.hpp>
#include <thread>
#include <vector>

#include "scenarios/round.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

using belfry::CancelResult;
using belfry::TimerId;

/// One thread's bursts.
class Spiker {
 public:
  Spiker(belfry::Scheduler& timers, Tally& tally, Random& random)
      : timers_(timers), tally_(tally), random_(random) {}

  void burst(std::size_t size) {
    std::vector<TimerId> ids(size);
    for (TimerId& id : ids) id = tally_.added(add_one());
    for (const TimerId id : ended_) probe(id);

    random_.shuffle(ids);
    ended_.clear();
    for (const TimerId id : ids) {
      if (random_.one_in(500)) {
        kept_.push_back(id);
        continue;
      }
      require(tally_.cancelled(timers_.cancel(id)) == CancelResult::cancelled,
              "trim leaves pending timers alone");
      ended_.push_back(id);
    }
    timers_.trim();
    heartbeat();
  }

  void run_the_rest() {
    for (const TimerId id : kept_) {
      require(timers_.reset(id, Duration::zero()), "trim leaves pending timers alone");
    }
  }

 private:
  TimerId add_one() {
    if (random_.one_in(2)) return timers_.run_after(far_off, tally_.callback());
    if (random_.one_in(2)) return timers_.every(far_off).at_most(1).run(tally_.callback());
    return timers_.run_after(far_off, tally_.large_callback());
  }

  void probe(TimerId old) {
    const bool reached = random_.one_in(2) ? timers_.cancel(old) != CancelResult::gone
                                           : timers_.reset(old, Duration::zero());
    require(!reached, "an old id reaches no new timer, even after a trim");
  }

  belfry::Scheduler& timers_;
  Tally& tally_;
  Random& random_;
  std::vector<TimerId> ended_;
  std::vector<TimerId> kept_;
};

}  // namespace

std::uint64_t play_spikes(Round& round) {
  Tally tally;
  belfry::TimerService timers(round.any_options());
  const unsigned spikers = std::min(round.threads, 4U);
  std::atomic<unsigned> busy{spikers};
  on_threads(spikers + 1, round.random, [&](unsigned index, Random& own) {
    while (index == spikers) {
      timers.trim();
      if (busy.load(std::memory_order_relaxed) == 0) return;
      std::this_thread::sleep_for(own.up_to(std::chrono::microseconds{300}));
    }
    Spiker spiker(timers, tally, own);
    for (int burst = 0; burst < 3; ++burst) spiker.burst(1 + own.below(2'000 / spikers));
    spiker.run_the_rest();
    busy.fetch_sub(1, std::memory_order_relaxed);
  });
  tally.settle();
  require_empty(timers);
  return 3 * tally.accepted();
}

}  // namespace stress
