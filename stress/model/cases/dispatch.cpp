// From the timer thread to the workers: the run queues, the workers' sleep, and waking early.

#include <array>
#include <chrono>
#include <functional>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Priority;
using belfry::TimerId;

void overflow_of_the_queues() {
  std::array<Witness, 2 * Service::queue_capacity + 1> urgent;
  Witness ordinary;
  Service timers(2);
  timers.run_after(1ms, ordinary.callback(1ms));
  for (Witness& timer : urgent) timers.after(1ms).priority(Priority::high).run(timer.callback(1ms));
  ordinary.wait_for_runs(1);
  for (Witness& timer : urgent) timer.wait_for_runs(1);
}

TEST(Dispatch, OverflowOfTheQueues) { check_at_random<overflow_of_the_queues>(2000); }

// While urgent runs are in the backlog, workers leave the others alone. They must hear when none is
// left.
void cancels_in_the_backlog() {
  Count release;
  Witness blocker([&] { release.wait_for(1); });
  Witness ordinary;
  Service timers;
  timers.after(0s).priority(Priority::critical).run(blocker.callback());
  timers.post(ordinary.callback());
  std::array<TimerId, Service::queue_capacity + 1> urgent;
  for (TimerId& id : urgent) id = timers.after(0s).priority(Priority::high).run([] {});
  dawdle(32);
  timers.cancel(urgent.back());
  release.add();
  ordinary.wait_for_runs(1);
}

TEST(Dispatch, CancelsInTheBacklog) { check_at_random<cancels_in_the_backlog>(3000); }

void posts_keep_their_order() {
  Witness first;
  Witness second([&] { require(first.runs() == 1, "one thread's posts run in order"); });
  Witness third([&] { require(second.runs() == 1, "one thread's posts run in order"); });
  Service timers;
  timers.cancel(timers.run_after(1h, [] {}));  // the next add inherits this one's command
  for (Witness* timer : {&first, &second, &third}) {
    timers.post(timer->callback());
    pass(1ns);
  }
  third.wait_for_runs(1);
}

TEST(Dispatch, PostsKeepTheirOrder) { check_at_random<posts_keep_their_order>(3000); }

void run_behind_blocked_worker() {
  Witness second;
  Witness first([&] { second.wait_for_runs(1); });
  Service timers(2);
  timers.post(first.callback());
  timers.post(second.callback());
  first.wait_for_runs(1);
}

TEST(Dispatch, RunBehindBlockedWorker) { check_at_random<run_behind_blocked_worker>(4000); }

// The poller is counted on for one run, and that one blocks until the other has run.
void runs_against_polling_worker() {
  Witness second;
  Witness first([&] { second.wait_for_runs(1); });
  Service timers(2, Service::Waking::polling);
  timers.post(first.callback());
  dawdle(4);
  timers.post(second.callback());
  first.wait_for_runs(1);
}

TEST(Dispatch, RunsAgainstPollingWorker) { check_at_random<runs_against_polling_worker>(4000); }

// Each post finds the timer thread polling, giving up, or asleep.
void chain_against_polling() {
  Witness last;
  int links = 4;
  std::function<void()> link;
  Service timers(1 + choose(2), Service::Waking::polling);
  link = [&] {
    pass(choose(2) * 40us);
    if (--links == 0) {
      timers.post(last.callback());
    } else {
      timers.post(std::ref(link));
    }
  };
  timers.post(std::ref(link));
  last.wait_for_runs(1);
}

TEST(Dispatch, ChainAgainstPolling) { check_at_random<chain_against_polling>(1000); }

void calls_against_early_wake() {
  Witness timer;
  Witness other;
  Service timers(1, Service::Waking::early);
  const TimerId id = timers.after(1ms).precise().run(timer.callback(50us));
  dawdle(32);
  timers.after(20us).precise().run(other.callback(20us));
  const auto new_deadline = elapsed() + 50us;
  const bool moved = timers.reset(id, 50us);
  timer.wait_for_runs(1);
  other.wait_for_runs(1);
  require(!moved || timer.last_start() >= new_deadline, "a move holds for a run that was offered");
}

TEST(Dispatch, CallsAgainstEarlyWake) { check_at_random<calls_against_early_wake>(4000); }

void slack_against_early_wake() {
  Witness relaxed;
  Witness strict;
  Service timers(1, Service::Waking::early);
  const belfry::TimePoint deadline = timers.now() + 1ms;
  timers.at(deadline).precise().run(strict.callback());
  // With a wake-up time inside its slack, the last add has no reason to wake the timer thread.
  if (choose(2) == 0) timers.run_at(deadline + 100ms, [] {});
  dawdle(64);
  timers.at(deadline - 10us).slack(1s).run(relaxed.callback());
  const bool in_time = timers.now() < deadline - 10us;
  strict.wait_for_runs(1);
  require(!in_time || relaxed.runs() == 1, "an offered run does not overtake one with slack");
}

TEST(Dispatch, SlackAgainstEarlyWake) { check_at_random<slack_against_early_wake>(4000); }

// The earlier timer is in the timer queue already, but on another clock, and its slack gives no
// reason to wake.
void offer_against_other_clock() {
  Witness relaxed;
  Witness strict;
  Service timers(1, Service::Waking::early);
  drift(2us);  // the timer thread waits this one out by going round its loop
  timers.at(timers.now<std::chrono::system_clock>() + 970us).slack(1s).run(relaxed.callback());
  timers.after(1ms).precise().run(strict.callback(1ms));
  strict.wait_for_runs(1);
  require(relaxed.runs() == 1, "an offered run does not overtake one on another clock");
}

TEST(Dispatch, OfferAgainstOtherClock) { check_at_random<offer_against_other_clock>(1000); }

// The earlier timer's command may still be in the queue when the offered run's time comes.
void offer_against_earlier_add() {
  Witness earlier;
  Witness offered;
  Service timers(1, Service::Waking::early);
  const belfry::TimePoint deadline = timers.now() + 1ms;
  timers.at(deadline).precise().run(offered.callback(1ms));
  while (timers.now() < deadline - 100us && choose(64) != 0) yield();
  dawdle(32);
  const belfry::Schedule schedule = timers.at(deadline - 1us);
  (choose(2) == 0 ? schedule : schedule.priority(Priority::high)).run(earlier.callback());
  const bool in_time = timers.now() < deadline - 1us;
  offered.wait_for_runs(1);
  require(!in_time || earlier.runs() == 1, "an offered run does not overtake an earlier one");
}

TEST(Dispatch, OfferAgainstEarlierAdd) { check_at_random<offer_against_earlier_add>(2000); }

}  // namespace
}  // namespace model
