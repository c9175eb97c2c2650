// Two ways to turn a burst of events into few actions. In both, no event goes without an action
// after it. One thread at a time calls trigger(); the action runs where callbacks run.
#include <belfry/belfry.hpp>
#include <cstdio>
#include <functional>
#include <utility>

using namespace std::chrono_literals;

/// Acts once the events have stopped for `quiet`.
class Debounce {
 public:
  Debounce(belfry::Scheduler& timers, belfry::Duration quiet, std::function<void()> action)
      : timers_(timers), quiet_(quiet), action_(std::move(action)) {}

  void trigger() {
    if (timers_.refresh(timer_.id())) return;  // the action is still ahead, and now later
    timer_ = {};                               // waits for an action in progress
    timer_ = timers_.after(quiet_).run_scoped([this] { action_(); });
  }

 private:
  belfry::Scheduler& timers_;
  belfry::Duration quiet_;
  std::function<void()> action_;
  belfry::ScopedTimer timer_;
};

/// Acts at once on the first event, and then at most once in each `gap`.
class Throttle {
 public:
  Throttle(belfry::Scheduler& timers, belfry::Duration gap, std::function<void()> action)
      : timers_(timers), gap_(gap), action_(std::move(action)) {}

  void trigger() {
    if (timers_.remaining(timer_.id())) return;  // the action is still ahead
    timer_ = {};                                 // waits for one in progress, and so for allowed_
    timer_ = timers_.at(allowed_).run_scoped([this] {
      allowed_ = timers_.now() + gap_;
      action_();
    });
  }

 private:
  belfry::Scheduler& timers_;
  belfry::Duration gap_;
  std::function<void()> action_;
  belfry::TimePoint allowed_;
  belfry::ScopedTimer timer_;
};

int main() {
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

// Output:
// 0 ms: redraw
// 100 ms: redraw
// 200 ms: redraw
// 300 ms: redraw
// 440 ms: save
