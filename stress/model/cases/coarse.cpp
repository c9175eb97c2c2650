// Coarse delays, which count from a thread's recent reading of the clock. That thread may stall at
// any step, while time passes.

#include <belfry/timer.hpp>
#include <chrono>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"
#include "engine/recent_time.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Duration;
using belfry::detail::finest_resolution;

constexpr Duration timeout = 1s;

/// The timer's deadline, as a time since this execution began. No time may pass meanwhile.
Duration deadline_of(const belfry::Timer& timer) { return elapsed() + timer.remaining().value(); }

// The first arm takes a reading, which the second may use.
void arms_against_stall() {
  Undriven timers;
  belfry::Timer timer = timers.after(timeout).coarse(finest_resolution).make_timer([] {});
  Duration called{};
  Duration returned{};
  together(
      [&] {
        timer.arm();
        pass(choose(3) * 40us);
        called = elapsed();
        timer.arm();
        returned = elapsed();
      },
      [] {
        step();
        pass(1ms);
      });
  require(deadline_of(timer) >= called + timeout, "a coarse delay counts from after its call");
  require(deadline_of(timer) <= returned + finest_resolution + timeout,
          "it counts from within the resolution");
}

TEST(Coarse, ArmsAgainstStall) { check_all<arms_against_stall>(2); }

// The two threads have readings of different ages, so the later call may have the lower bound.
void refreshes_with_different_readings() {
  Undriven timers;
  belfry::Timer timer = timers.after(timeout).coarse(finest_resolution).make_timer([] {});
  timer.arm();
  Duration last_call{};
  const auto refresh_twice = [&] {
    for (int i = 0; i < 2; ++i) {
      pass(choose(2) * 30us);
      last_call = elapsed();
      require(timers.refresh(timer.id()), "a pending timer can be refreshed");
    }
  };
  together(refresh_twice, refresh_twice);
  require(deadline_of(timer) >= last_call + timeout, "no refresh undoes a later one");
  require(deadline_of(timer) <= elapsed() + finest_resolution + timeout,
          "the margins of several threads do not add up");
}

TEST(Coarse, RefreshesWithDifferentReadings) { check_all<refreshes_with_different_readings>(1); }

// In a scheduler that has coarse timers, a move takes an upper bound before it sees its timer.
void exact_moves_beside_a_coarse_timer() {
  Undriven timers;
  timers.after(timeout).coarse(finest_resolution).run([] {});
  belfry::Timer timer = timers.after(timeout).make_timer([] {});
  timer.arm();
  for (int i = 0; i < 3; ++i) {
    pass(choose(2) * 30us);
    require(timers.refresh(timer.id()), "a pending timer can be refreshed");
    require(deadline_of(timer) == elapsed() + timeout, "an exact timer counts from its call");
  }
}

TEST(Coarse, ExactMovesBesideACoarseTimer) { check_all<exact_moves_beside_a_coarse_timer>(1); }

// An arm whose run comes early never gets one on time, and that leaves every thread blocked.
void arms_against_sleep_when_coarse() {
  Count on_time;
  auto due = Duration::max();
  Witness runs([&] {
    if (elapsed() >= due) on_time.add();
  });
  Service timers(0);
  belfry::Timer timer = timers.after(10ms).coarse(2ms).make_timer(runs.callback(10ms));
  timer.arm();
  dawdle(4);
  pass(choose(3) * 40us);
  if (choose(2) == 0) timer.disarm();
  due = elapsed() + 10ms;
  timer.arm();
  on_time.wait_for(1);
}

TEST(Coarse, ArmsAgainstSleep) { check_at_random<arms_against_sleep_when_coarse>(2000); }

}  // namespace
}  // namespace model
