// Two ways to turn a burst of events into few actions. In both, no event goes without an action
// after it, and actions never overlap. Any thread may call trigger(), which never waits; the action
// runs where callbacks run.
#include <belfry/belfry.hpp>
#include <cstdio>
#include <functional>
#include <latch>
#include <utility>

using namespace std::chrono_literals;

/// Acts once the events have stopped for `quiet`.
class Debounce {
 public:
  Debounce(belfry::Scheduler& timers, belfry::Duration quiet, std::function<void()> action)
      : timer_(timers.after(quiet).make_timer(std::move(action))) {}

  void trigger() { timer_.arm(); }

 private:
  belfry::Timer timer_;
};

/// Acts at once on the first event, and then at most once in each `gap`.
class Throttle {
 public:
  Throttle(belfry::Scheduler& timers, belfry::Duration gap, std::function<void()> action)
      : timer_(timers.make_timer([&timers, gap, action = std::move(action),
                                  allowed = timers.now()](belfry::Tick& tick) mutable {
          if (timers.now() < allowed) {
            tick.again(allowed);
          } else {
            allowed = timers.now() + gap;
            action();
          }
        })) {}

  void trigger() {
    if (!timer_.remaining()) timer_.arm();  // a run that is ahead serves this event too
  }

 private:
  belfry::Timer timer_;
};

void type_a_word() {
  belfry::VirtualTimers timers;  // a TimerService in production
  const auto say = [&timers, start = timers.now()](const char* what) {
    std::printf("%d ms: %s\n", static_cast<int>((timers.now() - start) / 1ms), what);
  };
  Debounce save(timers, 200ms, [&] { say("save"); });
  Throttle redraw(timers, 100ms, [&] { say("redraw"); });

  for (int key = 0; key < 9; ++key) {  // a keystroke each 30 ms, the last at 240 ms
    save.trigger();
    redraw.trigger();
    timers.advance(30ms);
  }
  timers.advance(1h);
}

/// The first action lasts until the second trigger() has returned.
template <class Limiter>
void trigger_during_a_slow_action(const char* name) {
  std::latch began(1);
  std::latch triggered(1);
  std::latch acted_again(1);
  belfry::TimerService timers;
  Limiter limiter(timers, 1ms, [&, first = true]() mutable {
    if (!std::exchange(first, false)) return acted_again.count_down();
    began.count_down();
    triggered.wait();
  });

  limiter.trigger();
  began.wait();
  limiter.trigger();
  triggered.count_down();
  acted_again.wait();
  std::printf("%s: an event during the action did not wait, and got its own\n", name);
}

int main() {
  type_a_word();
  trigger_during_a_slow_action<Debounce>("debounce");
  trigger_during_a_slow_action<Throttle>("throttle");
}

// Output:
// 0 ms: redraw
// 100 ms: redraw
// 200 ms: redraw
// 300 ms: redraw
// 440 ms: save
// debounce: an event during the action did not wait, and got its own
// throttle: an event during the action did not wait, and got its own
