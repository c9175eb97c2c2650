// The sleep and wake-up handshake. A wake-up that is lost leaves every thread blocked.

#include <belfry/timer_loop.hpp>
#include <chrono>
#include <stop_token>
#include <utility>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::TimerId;

void add_against_host_loop() {
  Witness timer;
  belfry::TimerLoop loop(options());
  static_cast<void>(loop.fd());
  const auto delay = choose(2) * 1ms;
  together([&] { serve_one(loop); }, [&] { loop.run_after(delay, timer.callback(delay)); });
}

TEST(Wakeup, AddAgainstHostLoop) { check_all<add_against_host_loop>(1); }

// A thread's second add finds the timer thread on its way back to sleep after the first.
void adds_against_sleep() {
  Witness first;
  Witness second;
  Witness other;
  Service timers;
  together(
      [&] {
        timers.post(first.callback());
        first.wait_for_runs(1);
        timers.run_after(1ms, second.callback(1ms));
        second.wait_for_runs(1);
      },
      [&] { timers.run_after(1h, other.callback(1h)); });
}

TEST(Wakeup, AddsAgainstSleep) { check_at_random<adds_against_sleep>(3000); }

// Either mover may rely on the other's command, or postpone what the other has not yet announced.
void moves_against_sleep() {
  Witness far;
  Witness timer;
  Service timers;
  timers.run_after(10min, far.callback(10min));
  const TimerId id = timers.run_after(1h, timer.callback(1ms));
  together([&] { timers.reset(id, 30min); }, [&] { timers.reset(id, 1ms); });
  if (timers.remaining(id) < 10min) timer.wait_for_runs(1);
}

TEST(Wakeup, MovesAgainstSleep) { check_at_random<moves_against_sleep>(3000); }

void rearm_against_sleep() {
  Witness timer;
  Service timers(2);
  timers.every(1ms, belfry::Repeat::catch_up).at_most(3).run(timer.callback(1ms));
  timer.wait_for_runs(3);
}

TEST(Wakeup, RearmAgainstSleep) { check_at_random<rearm_against_sleep>(3000); }

// The model's queue refuses a thread's third waiting command of one queue class.
void lost_command_against_sleep() {
  Witness first;
  Witness second;
  Witness third;
  Service timers;
  const belfry::Duration delay = 1s * choose(2);
  for (Witness* timer : {&first, &second, &third}) timers.run_after(delay, timer->callback(delay));
  third.wait_for_runs(1);
}

TEST(Wakeup, LostCommandAgainstSleep) { check_at_random<lost_command_against_sleep>(3000); }

void add_beside_frozen_producer() {
  Witness frozen;
  Witness shared;
  Witness timer;
  Service timers;
  const TimerId id = timers.run_after(1h, shared.bare_callback());
  const Caller producer([&] {
    timers.refresh(id);  // a thread's first call is not lock-free
    freeze_within(50);
    timers.reset(id, 30min);
    timers.cancel(timers.run_after(10min, frozen.bare_callback(10min)));
  });
  dawdle(8);
  timers.cancel(id);
  timers.post(timer.callback());
  timer.wait_for_runs(1);
  thaw();
}

TEST(Wakeup, AddBesideFrozenProducer) { check_at_random<add_beside_frozen_producer>(3000); }

/// Says when it is moved into its slot, which is between listening to a token and publishing.
class Announced : public Witness::Callback {
 public:
  Announced(Callback callback, Count& moves) : Callback(std::move(callback)), moves_(&moves) {}
  Announced(Announced&& other) noexcept
      : Callback(static_cast<Callback&&>(other)), moves_(other.moves_) {
    moves_->add();
  }

 private:
  Count* moves_;
};

// A stop token can end a timer, and free its slot, while its add is still under way.
void stop_request_against_add() {
  Witness stopped;
  Witness timer;
  const std::stop_source source;
  Service timers;
  Count listening;
  {
    const Caller requester([&] {
      listening.wait_for(1);  // the checker cannot see the token order that before its listener
      dawdle(3);
      source.request_stop();
      timers.post(timer.callback());
    });
    timers.after(1h).stop_on(source.get_token()).run(Announced(stopped.callback(1h), listening));
  }
  timer.wait_for_runs(1);
  require(stopped.destroyed(), "a stop request cancels, whenever it comes");
}

TEST(Wakeup, StopRequestAgainstAdd) { check_at_random<stop_request_against_add>(3000); }

}  // namespace
}  // namespace model
