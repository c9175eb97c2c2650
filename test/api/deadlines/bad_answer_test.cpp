// A calendar timer loses no run to one bad answer, to a reload, or to an arm() that throws.

#include <array>
#include <functional>
#include <optional>
#include <stdexcept>
#include <thread>
#include <utility>

#include "support/virtual_time.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

class ABadAnswer : public testing::Test {
 protected:
  /// An hourly calendar that gives `bad_answers` bad ones from its second question on.
  Schedule slipping(int bad_answers, bool throws) {
    return timers.calendar([=, this](WallTime after) mutable -> std::optional<WallTime> {
      asked.push_back(after - start);
      if (asked.size() == 1 || bad_answers-- <= 0) return on_the_hour(after);
      if (throws) throw std::runtime_error("slip");
      return after - 1h;
    });
  }
  std::function<void()> record() {
    return [this] { runs.push_back(timers.now<WallClock>() - start); };
  }

  Times asked;
  Times runs;
  int errors = 0;
  VirtualTimers timers{{.on_error = [this](TimerId, std::exception_ptr) { ++errors; }}};
  const WallTime start = timers.now<WallClock>();
};

TEST_F(ABadAnswer, IsReportedAndTheFirstGoodOneIsUsed) {
  slipping(1, false).run(record());
  timers.advance(3h);
  EXPECT_EQ(runs, (Times{1h, 2h, 3h}));
  EXPECT_EQ(errors, 1);
}

TEST_F(ABadAnswer, IsFollowedByQuestionsFromLaterTimes) {
  slipping(5, true).run(record());
  timers.advance(26h - 1ns);
  EXPECT_EQ(asked, (Times{0h, 1h, 1h + 1s, 1h + 1min, 2h, 3h, 25h}));
  timers.advance(1ns);
  EXPECT_EQ(runs, (Times{1h, 26h}));
  EXPECT_EQ(errors, 1);
}

TEST_F(ABadAnswer, EndsTheTimerOnlyIfNoneIsGood) {
  slipping(6, true).run(record());
  timers.advance(100h);
  EXPECT_EQ(runs, Times{1h});
  EXPECT_EQ(errors, 1);
  EXPECT_EQ(timers.size(), 0U);
}

TEST_F(ABadAnswer, LeavesATimerIdleOnlyIfNoneIsGood) {
  Timer job = slipping(6, false).make_timer(record());
  job.arm();
  timers.advance(100h);
  EXPECT_FALSE(job.remaining());
  EXPECT_TRUE(job.arm());
  EXPECT_EQ(job.remaining(), 1h);
}

TEST_F(ABadAnswer, AfterACorrectionOfTheClockIsAskedAgainToo) {
  slipping(2, true).run(record());
  timers.step_wall_clock(-10h);
  timers.advance(1h);
  EXPECT_EQ(runs, Times{-9h});
  EXPECT_EQ(errors, 1);
}

using AReload = OnVirtualTime;

TEST_F(AReload, KeepsARunThatWaitsOutItsJitter) {
  Timer job = timers.calendar(on_the_hour).jitter(50min).make_timer(record());
  for (int reload = 0; reload < 100 * 12 + 11; ++reload) {
    EXPECT_TRUE(job.arm());
    timers.advance(5min);
  }
  EXPECT_EQ(runs.size(), 100U);
}

TEST_F(AReload, KeepsARunThatIsDue) {
  Timer job = timers.calendar(on_the_hour).make_timer(record());
  job.arm();
  timers.stall(61min);
  job.arm();
  timers.advance(1h);
  EXPECT_EQ(runs, (Times{61min, 2h}));
}

/// Another thread's arm() is held inside the calendar during `meanwhile`, and then throws.
class AnArmThatThrows : public OnVirtualTime {
 protected:
  void around(const std::function<void()>& meanwhile) {
    std::jthread armer([this] {
      is_armer = true;
      EXPECT_THROW(job.arm(), std::runtime_error);
    });
    gate.await_arrival();
    meanwhile();
    gate.open();
  }
  std::optional<WallTime> next(WallTime after) {
    if (!std::exchange(is_armer, false)) return on_the_hour(after);
    gate.pass();
    throw std::runtime_error("no time zone");
  }

  static inline thread_local bool is_armer = false;
  Gate gate;
  Timer job = timers.calendar([this](WallTime after) { return next(after); }).make_timer(record());
};

TEST_F(AnArmThatThrows, DoesNotStopAJobWhoseRunEndsMeanwhile) {
  job.arm();
  around([this] { timers.advance(1h); });
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{1h, 2h, 3h}));
}

TEST_F(AnArmThatThrows, DoesNotHideACorrectionOfTheClock) {
  job.arm();
  around([this] { timers.step_wall_clock(-10h); });
  EXPECT_EQ(job.remaining(), 1h);
}

// The run for two o'clock starts while the question that was left is being answered.
TEST(AnArmThatAnswersForAnother, DoesNotRepeatATimeThatRanMeanwhile) {
  VirtualTimers timers;
  const WallTime start = timers.now<WallClock>();
  std::array<Gate, 2> gates;
  Times runs;
  static thread_local int questions_left = 0;
  const auto next = [&](WallTime after) {
    if (questions_left == 0) return on_the_hour(after);
    --questions_left;
    gates.at(questions_left == 1 ? 0 : 1).pass();
    if (questions_left == 1) throw std::runtime_error("no time zone");
    return on_the_hour(after);
  };
  Timer job =
      timers.calendar(next).make_timer([&] { runs.push_back(timers.now<WallClock>() - start); });
  job.arm();
  std::jthread armer([&] {
    questions_left = 2;
    EXPECT_THROW(job.arm(), std::runtime_error);
  });
  gates[0].await_arrival();
  timers.advance(1h);
  gates[0].open();
  gates[1].await_arrival();
  job.arm(1h);
  timers.advance(1h);
  gates[1].open();
  armer.join();
  timers.advance(1h);
  EXPECT_EQ(runs, (Times{1h, 2h, 3h}));
}

TEST_F(AnArmThatThrows, DoesNotUndoADisarm) {
  job.arm();
  around([this] {
    timers.advance(1h);
    job.disarm();
  });
  EXPECT_FALSE(job.remaining());
}

}  // namespace
}  // namespace belfry::test
