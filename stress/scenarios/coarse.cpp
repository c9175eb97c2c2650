// Coarse adds come in bursts with silences between them, so they find their thread's reading of the
// clock at every age. Their deadlines must never be less than exact ones.

#include <belfry/timer_service.hpp>
#include <thread>

#include "scenarios/round.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

/// `exact` is from before the call. Gives the timer, which had better run without any more help.
belfry::TimerId add_coarse(belfry::Scheduler& timers, const belfry::Schedule& plan, Duration delay,
                           Tally& tally) {
  const TimePoint exact = Clock::now() + delay;
  const belfry::TimerId id =
      tally.added(plan.after(delay).run([exact, count = tally.callback(delay)](belfry::Tick& tick) {
        require(tick.deadline() >= exact, "a coarse deadline is never less than the exact one");
        count();
      }));
  const std::optional<Duration> remaining = timers.remaining(id);
  require(!remaining || Clock::now() + *remaining >= exact,
          "a coarse timer never has less time remaining than an exact one");
  return id;
}

}  // namespace

std::uint64_t play_coarse(Round& round) {
  const auto resolution = round.random.pick<Duration>({20us, 200us, 1ms});
  Tally tally;
  belfry::TimerService timers(round.any_options());
  const belfry::Schedule plan = timers.after(0s).coarse(resolution);
  const auto stall = [resolution] { std::this_thread::sleep_for(3 * resolution); };

  on_threads(round.threads, round.random, [&](unsigned /*index*/, Random& own) {
    round.repeat(2'000 / round.threads + 1, [&] {
      const belfry::TimerId id = add_coarse(timers, plan, own.up_to(3ms), tally);
      if (own.one_in(2)) tally.cancelled(timers.cancel(id));
      if (own.one_in(500)) timers.after(0s).via(belfry::Executor::direct()).run(stall);
      if (!own.one_in(32)) return;
      await("a coarse timer runs unaided", [&] { return !timers.remaining(id); });
      std::this_thread::sleep_for(own.up_to(3 * resolution));
    });
  });
  tally.settle();
  return 3 * tally.accepted();
}

}  // namespace stress
