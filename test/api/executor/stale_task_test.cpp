// A Task from before a move does nothing, however many moves there were. The counts here are those
// at which a counter of the moves would wrap.

#include <functional>
#include <vector>

#include "support/service.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

class AStaleTask : public OnVirtualTime {
 protected:
  static constexpr int most_moves = 1 << (BELFRY_SANITIZED ? 13 : 16);

  Task next_task() {
    EXPECT_EQ(timers.advance(0s), 1U);
    return inbox.take();
  }

  /// `move` keeps the deadline, and `use` is what then happens to the old Task.
  void expect_it_to_do_nothing(const std::function<bool(Timer&)>& move,
                               const std::function<void(Task&)>& use) {
    for (int power = 4; power <= most_moves; power *= 2) {
      for (const int moves : {power - 2, power - 1, power}) {
        SCOPED_TRACE(moves);
        runs.clear();
        Timer timer = at_once.make_timer(record());
        timer.arm();
        Task stale = next_task();
        for (int i = 0; i < moves; ++i) ASSERT_TRUE(move(timer));
        const Task live = next_task();
        use(stale);
        ASSERT_EQ(runs.size(), 0U);
        live();
        ASSERT_EQ(runs.size(), 1U);
      }
    }
  }

  Inbox inbox;
  const Schedule at_once = timers.after(0s).via(inbox.submit());
};

TEST_F(AStaleTask, ThatIsDroppedAfterManyResetsLosesNoRunOfAOneShot) {
  for (int power = 4; power <= most_moves; power *= 2) {
    for (const int moves : {power - 2, power - 1, power}) {
      runs.clear();
      const TimerId id = at_once.run(record());
      timers.reset(id, start);
      Task stale = next_task();
      for (int i = 0; i < moves; ++i) ASSERT_TRUE(timers.reset(id, start));
      const Task live = next_task();
      stale = {};
      live();
      ASSERT_EQ(runs.size(), 1U) << "after " << moves << " resets";
    }
  }
}

TEST_F(AStaleTask, ThatIsDroppedAfterManyArmsLosesNoRun) {
  expect_it_to_do_nothing([](Timer& timer) { return timer.arm(); }, [](Task& task) { task = {}; });
}

TEST_F(AStaleTask, ThatIsCalledAfterManyDisarmsAndArmsRunsNothing) {
  const auto disarm_and_arm = [](Timer& timer) {
    return timer.disarm() == CancelResult::cancelled && timer.arm();
  };
  expect_it_to_do_nothing(disarm_and_arm, [](Task& task) { task(); });
}

TEST_F(AStaleTask, RunsNothingHoweverManyWereHandedOutSince) {
  const TimerId id = at_once.run(record());
  std::vector<Task> stale;
  for (int i = 0; i <= most_moves; ++i) {
    stale.push_back(next_task());
    ASSERT_TRUE(timers.reset(id, start));
  }
  const Task live = next_task();
  for (const Task& task : stale) task();
  EXPECT_EQ(runs.size(), 0U);
  live();
  EXPECT_EQ(runs.size(), 1U);
}

}  // namespace
}  // namespace belfry::test
