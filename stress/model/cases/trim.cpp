// trim, against adds and old ids. A thread's first add takes a page, which here is all there is.

#include <belfry/timer_loop.hpp>
#include <chrono>
#include <functional>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::CancelResult;
using belfry::Scheduler;
using belfry::TimerId;

/// Its page of slots, and that of its side block, is then wholly free, and no thread's.
TimerId cancelled_after(Scheduler& timers, Witness& timer,
                        const std::function<void()>& read_commands) {
  const TimerId id = timers.every(5ms).label("old").run(timer.callback(5ms));
  read_commands();
  timers.cancel_and_wait(id);
  leave_schedulers();
  return id;
}

void add_beside(Scheduler& timers, TimerId old, Witness& timer) {
  const TimerId id = timers.every(5ms).at_most(1).run(timer.callback(5ms));
  require(id != old, "no id comes back");
  require(timers.cancel_and_wait(old) == CancelResult::gone, "an old id reaches no new timer");
}

void trim_against_adds_and_old_ids() {
  Witness older;
  Witness first;
  Witness second;
  belfry::TimerLoop loop(options());
  const TimerId old = cancelled_after(loop, older, [&] { loop.run_due(); });
  together(
      [&] {
        loop.trim();
        add_beside(loop, old, first);
      },
      [&] {
        for (unsigned turns = choose(8); turns > 0; --turns) {
          require(!loop.reset(old, 0s), "an old id moves nothing");
          yield();
        }
        add_beside(loop, old, second);
        loop.run_due();
      });
  pass(5ms);
  require(loop.run_due() == 2, "both new timers run");
}

TEST(Trim, AgainstAddsAndOldIds) { check_at_random<trim_against_adds_and_old_ids>(1000); }

void trim_against_timer_thread() {
  Witness older;
  Witness newer;
  Service timers(0);
  const TimerId old = cancelled_after(timers, older, [] { yield(); });
  timers.trim();
  add_beside(timers, old, newer);
  newer.wait_for_runs(1);
}

TEST(Trim, AgainstTimerThread) { check_at_random<trim_against_timer_thread>(1000); }

void trim_against_trim_and_stop() {
  Witness older;
  Witness newer;
  Undriven timers;
  cancelled_after(timers, older, [] {});
  Count trimmed;
  together(
      [&] {
        timers.trim();
        trimmed.add();
        timers.run_after(1h, newer.callback(1h));
      },
      [&] { timers.trim(); },
      [&] {
        trimmed.wait_for(1);
        dawdle(4);
        timers.stop();
      });
  require(newer.destroyed(), "a stop misses no timer on a page that is taken back");
}

TEST(Trim, AgainstTrimAndStop) { check_at_random<trim_against_trim_and_stop>(1000); }

}  // namespace
}  // namespace model
