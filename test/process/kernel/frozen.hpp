#pragma once

// One thread is frozen inside a call, at one instruction after another. The run that a second
// thread asks for meanwhile must come without the first thread going on.

#include <functional>

#include "process/kernel/single_step.hpp"
#include "support/each_driver.hpp"

namespace belfry::test {

/// A service has a timer thread to wake, and virtual time repeats exactly. A loop would add little.
inline auto service_and_virtual_time() {
  return testing::Values(driver_kinds().front(), driver_kinds().back());
}

class BesideAFrozenCall : public OnEachDriver {
 protected:
  using Call = std::function<void()>;

  void SetUp() override {
    if (!can_single_step) GTEST_SKIP() << "needs x86-64, and no sanitizer";
  }

  /// `ask` returns whether it was promised a run, which must count in `runs`.
  void expect_a_run_at_each_point(const Call& prepare, const Call& frozen,
                                  const std::function<bool()>& ask) {
    int promises = 0;
    int point = 0;
    const auto ask_and_wait = [&] {
      const int before = runs;
      if (!ask()) return false;
      ++promises;
      const TimePoint limit = timers().now() + patience;
      driver->run_until([&] { return runs > before || timers().now() > limit; });
      EXPECT_GT(runs, before) << "with the other thread frozen at instruction " << point;
      return false;
    };
    prepare();
    frozen();  // so that this thread's first call, which may take locks, is over
    for (; !HasFailure(); point += stride) {
      prepare();
      driver->run_for(0s);
      if (!interrupt_after(point, frozen, ask_and_wait)) break;
    }
    EXPECT_GT(promises, 0);
  }

  /// Replaces `timer` with one for which the timer thread has nothing on file.
  Call idle_timer() {
    return [this] { timer = timers().after(1h).make_timer(counted()); };
  }

  Call timer_an_hour_ahead() {
    return [this] {
      idle_timer()();
      timer.arm();
    };
  }

  Timer timer;

 private:
  /// Instructions between two points. Sending a command takes more than this.
  static constexpr int stride = 24;
  /// Only a failure lasts this long. The limit lets it say where the thread was frozen.
  static constexpr Duration patience = 20s;
};

}  // namespace belfry::test
