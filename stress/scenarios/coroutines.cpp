// Coroutines sleep in a loop while their tokens, or the whole service, are stopped under them.

#include <atomic>
#include <belfry/timer_service.hpp>
#include <stop_token>
#include <utility>
#include <vector>

#include "scenarios/round.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"
#include "test/support/coroutine.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

struct Sleepers {
  belfry::Scheduler& timers;
  std::atomic<std::uint64_t> unfinished{0};
  std::atomic<std::uint64_t> sleeps{0};
};

belfry::Sleep any_sleep(belfry::Scheduler& timers, Duration delay, std::stop_token token,
                        Random& random) {
  if (random.one_in(8)) return timers.sleep_until(std::chrono::system_clock::now() + delay, token);
  if (random.one_in(8)) return timers.sleep_until(belfry::BootClock::now() + delay, token);
  return timers.sleep_for(delay, token);
}

/// Its last sleep is far off, so only a stop ends it. A second resume would use a freed frame.
belfry::test::Coroutine sleep_until_stopped(Sleepers& all, std::stop_token token, Random random) {
  bool elapsed = true;
  for (int naps = random.below(6); elapsed; --naps) {
    const Duration delay = naps == 0 ? far_off : random.up_to(random.pick<Duration>({0us, 100us}));
    const bool stopped_before = token.stop_requested() || all.timers.stopped();
    const TimePoint deadline = Clock::now() + delay;
    belfry::Sleep sleep = any_sleep(all.timers, delay, token, random);
    elapsed = co_await sleep;
    require(!elapsed || Clock::now() >= deadline, "a sleep gives true only when its time is up");
    require(!elapsed || !stopped_before, "a sleep that was stopped beforehand gives false");
    require(elapsed || token.stop_requested() || all.timers.stopped(),
            "a sleep gives false only after a stop");
    all.sleeps.fetch_add(1, std::memory_order_relaxed);
  }
  require(all.unfinished-- != 0, "a coroutine is resumed once");
}

belfry::test::Coroutine sleep_until_destroyed(belfry::Scheduler& timers) {
  co_await timers.sleep_for(far_off);
  fail("a coroutine that was destroyed in its sleep is not resumed");
}

}  // namespace

std::uint64_t play_coroutines(Round& round) {
  belfry::TimerService timers(round.any_options());
  Sleepers all{timers};
  const bool stops_service = round.random.one_in(3);
  const auto mode = round.random.pick({belfry::Stop::cancel_pending, belfry::Stop::run_due});

  on_threads(round.threads, round.random, [&](unsigned index, Random& own) {
    std::vector<std::stop_source> sources(1 + own.below(8U));
    round.repeat(1 + own.below(2'000 / round.threads + 1), [&] {
      std::stop_source& source = sources[own.below(sources.size())];
      ++all.unfinished;
      sleep_until_stopped(all, source.get_token(), own.split());
      if (!stops_service && own.one_in(8)) sleep_until_destroyed(timers).handle.destroy();
      if (own.one_in(4)) std::exchange(source, {}).request_stop();
    });
    if (!stops_service) {
      for (std::stop_source& source : sources) source.request_stop();
    } else if (index == 0) {
      timers.stop(mode);
    }
  });

  require(!stops_service || all.unfinished == 0, "a stop resumes its sleepers before it returns");
  await("a stop request resumes its sleepers", [&] { return all.unfinished == 0; });
  timers.stop();
  require_empty(timers);
  return all.sleeps;
}

}  // namespace stress
