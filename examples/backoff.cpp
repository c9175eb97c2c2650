// Exponential back-off with jitter, as one repeating timer that chooses its own next run.
#include <algorithm>
#include <belfry/belfry.hpp>
#include <cstdio>
#include <functional>
#include <utility>

using namespace std::chrono_literals;

/// Calls `attempt` until it succeeds, ten times at most. The pause doubles from 100 ms up to 1 s,
/// and up to 50 ms of jitter keeps clients that failed together from coming back together.
belfry::ScopedTimer keep_trying(belfry::Scheduler& timers, std::function<bool()> attempt) {
  constexpr belfry::Duration longest = 1s;
  return timers.after(0s).every(longest).jitter(50ms).at_most(10).run_scoped(
      [attempt = std::move(attempt), longest,
       pause = belfry::Duration(100ms)](belfry::Tick& tick) mutable {
        if (attempt()) return tick.stop();
        tick.again(pause);
        pause = std::min(2 * pause, longest);
      });
}

int main() {
  belfry::VirtualTimers timers({.seed = 1});  // a TimerService in production
  int attempts = 0;
  belfry::TimePoint previous = timers.now();
  const belfry::ScopedTimer reconnecting = keep_trying(timers, [&] {
    const belfry::Duration pause = timers.now() - std::exchange(previous, timers.now());
    std::printf("attempt %d after %d ms%s\n", ++attempts, static_cast<int>(pause / 100ms * 100),
                pause % 100ms > 0s ? " and some jitter" : "");
    return attempts == 7;
  });
  timers.advance(1h);
}

// Output:
// attempt 1 after 0 ms and some jitter
// attempt 2 after 100 ms and some jitter
// attempt 3 after 200 ms and some jitter
// attempt 4 after 400 ms and some jitter
// attempt 5 after 800 ms and some jitter
// attempt 6 after 1000 ms and some jitter
// attempt 7 after 1000 ms and some jitter
