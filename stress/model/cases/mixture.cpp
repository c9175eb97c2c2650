// Any calls on any kinds of timer, for the races that no other case thought of. A far timer keeps
// a wake-up time set, so a near one runs only if somebody wakes the timer thread.

#include <belfry/executor.hpp>
#include <belfry/timer.hpp>
#include <chrono>
#include <cstdint>
#include <utility>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Duration;
using belfry::Schedule;

Duration any_near_delay() { return choose(3) * 1ms; }
Duration any_delay() { return choose(3) == 0 ? 1h : any_near_delay(); }

Schedule any_schedule(belfry::Scheduler& timers, Duration delay) {
  Schedule schedule =
      choose(4) == 0 ? timers.at(timers.now<belfry::BootClock>() + delay) : timers.after(delay);
  if (choose(3) == 0) schedule = schedule.priority(belfry::Priority::high);
  if (choose(3) == 0) schedule = schedule.coarse(1ms);
  if (choose(4) == 0) schedule = schedule.slack(delay);
  if (choose(4) == 0) schedule = schedule.precise();
  if (choose(6) == 0) return schedule.via(belfry::Executor::direct());
  return choose(6) == 0 ? schedule.via([](const belfry::Task& task) { task(); }) : schedule;
}

class Mixture {
 public:
  Mixture() {
    timers_.run_after(10min, [] {});
    shared_ = any_schedule(timers_, 1ms).make_timer(shared_runs_.callback());
  }

  void any_call() {
    switch (choose(10)) {
      case 0:
      case 1:
        return void(shared_.arm(any_delay()));
      case 2:
        return void(choose(2) == 0 ? shared_.disarm() : shared_.disarm_and_wait());
      case 3:
        return void(timers_.reset(shared_.id(), any_delay()));
      case 4:
        return void(timers_.trim());
      case 5:
        return cancel_far_timers();
      case 6:
        return void(any_schedule(timers_, 1h).label("far").run([] {}));
      case 7:
        return void(timers_.cancel(any_schedule(timers_, any_delay()).run([] {})));
      default:
        return await_own_timer();
    }
  }

  void await_shared_timer() {
    const std::uint64_t before = starts_;
    if (shared_.remaining().value_or(1h) < 1s) shared_runs_.wait_for_runs(before + 1);
  }

 private:
  void await_own_timer() {
    Witness own;
    const Duration delay = any_near_delay();
    Witness::Callback callback = own.callback(delay);
    const belfry::TimerId id = any_schedule(timers_, delay).run(std::move(callback));
    own.wait_for_runs(1);
    timers_.cancel_and_wait(id);
  }

  /// Even one whose add has not returned.
  void cancel_far_timers() {
    timers_.inspect([&](const belfry::TimerInfo& timer) {
      if (timer.name == "far") timers_.cancel(timer.id);
    });
    await_own_timer();
  }

  std::uint64_t starts_ = 0;
  Witness shared_runs_{[this] { ++starts_; }};
  Service timers_{choose(3), choose(2) == 0 ? Service::Waking::on_time : Service::Waking::early};
  belfry::Timer shared_;
};

void any_calls() {
  drift(spin_time);  // the timer thread may go round until a deadline comes
  Mixture mixture;
  const auto calls = [&] {
    for (unsigned count = 1 + choose(3); count > 0; --count) mixture.any_call();
  };
  together(calls, calls);
  mixture.await_shared_timer();
}

TEST(Mixture, AnyCalls) { check_at_random<any_calls>(6000); }

}  // namespace
}  // namespace model
