// The races that one slot settles, through a TimerLoop.

#include <belfry/timer_loop.hpp>
#include <chrono>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::CancelResult;
using belfry::TimerId;
using belfry::TimerLoop;

void cancel_against_start() {
  Witness timer;
  TimerLoop loop(options());
  const bool bare = choose(2) == 1;
  const TimerId id = bare ? loop.post(timer.bare_callback()) : loop.post(timer.callback());
  CancelResult result{};
  together(take_one(loop), [&] {
    result = loop.cancel(id);
    if (result == CancelResult::cancelled) require(bare || timer.destroyed(), "destroyed now");
    if (result == CancelResult::gone) require(timer.runs() == 1, "gone shows what the run did");
  });
  require(timer.runs() == (result == CancelResult::cancelled ? 0 : 1), "cancelled, or run");
  require(loop.size() == 0, "the timer has ended");
}

TEST(Slot, CancelAgainstStart) { check_all<cancel_against_start>(2); }

void move_against_expiry() {
  Witness timer;
  TimerLoop loop(options());
  const TimerId id = loop.run_after(1ms, timer.callback(1ms));
  loop.run_due();
  pass(1ms);
  bool moved = false;
  together([&] { loop.run_due(); }, [&] { moved = loop.reset(id, 5ms); });
  require(timer.runs() == (moved ? 0 : 1), "moved, or run at the old deadline");
  pass(5ms);
  loop.run_due();
  require(timer.runs() == 1, "a moved timer runs at its new deadline");
}

TEST(Slot, MoveAgainstExpiry) { check_all<move_against_expiry>(2); }

void move_against_drain() {
  Plain<bool> written;
  Witness timer([&] { require(written.get(), "a run sees what its mover did"); });
  TimerLoop loop(options());
  const TimerId id = loop.run_after(1h, timer.callback());
  together([&] { loop.run_due(); },
           [&] {
             written.set(true);
             require(loop.reset(id, 0ms), "a waiting timer can be moved");
           });
  loop.run_due();
  require(timer.runs() == 1, "a move is not lost behind the command that is being read");
}

TEST(Slot, MoveAgainstDrain) { check_all<move_against_drain>(2); }

void move_against_reuse() {
  Witness older;
  Witness newer;
  TimerLoop loop(options());
  const TimerId old_id = loop.run_after(1h, older.bare_callback(1h));
  loop.run_due();
  TimerId new_id;
  together([&] { loop.reset(old_id, 1ms); },
           [&] {
             require(loop.cancel(old_id) == CancelResult::cancelled, "a waiting timer cancels");
             new_id = loop.run_after(5ms, newer.callback(5ms));
           });
  require(loop.remaining(new_id) == 5ms, "an old id does not touch a newer timer");
  pass(5ms);
  loop.run_due();
  require(older.runs() == 0 && newer.runs() == 1, "only the newer timer runs");
}

TEST(Slot, MoveAgainstReuse) { check_all<move_against_reuse>(2); }

// The newer timer may even have the same deadline.
void expiry_against_reuse() {
  Witness older;
  Witness newer;
  TimerLoop loop(options());
  const TimerId id = choose(2) == 0 ? loop.run_after(1ms, older.bare_callback(1ms))
                                    : loop.run_after(1ms, older.callback(1ms));
  const auto delay = choose(2) * 5ms;
  loop.run_due();
  pass(1ms);
  bool cancelled = false;
  together([&] { loop.run_due(); },
           [&] {
             cancelled = loop.cancel(id) == CancelResult::cancelled;
             loop.run_after(delay, newer.callback(delay));
           });
  pass(5ms);
  loop.run_due();
  require(older.runs() == (cancelled ? 0 : 1), "cancelled, or run");
  require(newer.runs() == 1, "the slot's next timer runs, at its own deadline");
}

TEST(Slot, ExpiryAgainstReuse) { check_at_random<expiry_against_reuse>(4000); }

void wait_against_finish() {
  Witness timer;
  TimerLoop loop(options());
  const bool repeats = choose(2) == 1;
  const TimerId id =
      repeats ? loop.after(0s).every(1h).run(timer.callback()) : loop.post(timer.callback());
  together(take_one(loop), [&] {
    const CancelResult result = loop.cancel_and_wait(id);
    require(timer.destroyed(), "cancel_and_wait returns after the destruction");
    require(timer.runs() == 1 || result == CancelResult::cancelled, "and after the run");
  });
}

TEST(Slot, WaitAgainstFinish) { check_all<wait_against_finish>(2); }

void wait_against_cancel() {
  Witness timer;
  Undriven timers;
  const TimerId id = timers.run_after(1h, timer.callback(1h));
  int winners = 0;
  const auto cancel = [&] {
    if (timers.cancel_and_wait(id) == CancelResult::cancelled) ++winners;
    require(timer.destroyed(), "cancel_and_wait waits, whoever destroys the callable");
  };
  together(cancel, cancel);
  require(winners == 1, "one cancel wins");
}

TEST(Slot, WaitAgainstCancel) { check_all<wait_against_cancel>(2); }

void move_against_finish() {
  Witness timer;
  TimerLoop loop(options());
  const TimerId id = loop.after(0s).every(1h).run(timer.callback());
  together(take_one(loop), [&] { require(loop.reset(id, 5ms), "a repeating timer can be moved"); });
  require(loop.remaining(id) == 5ms, "the end of a run does not undo a move");
  const int before = timer.runs();
  pass(5ms);
  loop.run_due();
  require(timer.runs() == before + 1, "the moved run comes");
}

TEST(Slot, MoveAgainstFinish) { check_all<move_against_finish>(2); }

}  // namespace
}  // namespace model
