// Moves, arms and a run that overlap on one timer are linearizable, while time passes.

#include <algorithm>
#include <array>
#include <belfry/timer.hpp>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <cstdint>
#include <optional>
#include <type_traits>
#include <utility>

#include "cases/history.hpp"
#include "cases/search.hpp"
#include "cases/service.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::CancelResult;
using belfry::Duration;
using belfry::From;

/// These do not fit in a slot.
constexpr Duration long_interval = 40h + 1ns;
constexpr Duration longer_interval = 41h + 1ns;

/// A timer whose calls go into a History.
class Recorded {
 public:
  enum class Kind : std::uint8_t { once, skip_missed, fixed_delay };
  enum class Handle : bool { id, timer };
  static constexpr Duration first_interval = 3s;

  explicit Recorded(Kind kind = Kind::once, Handle handle = Handle::id)
      : kind_(kind), handle_(handle) {
    const auto repeat =
        kind == Kind::skip_missed ? belfry::Repeat::skip_missed : belfry::Repeat::fixed_delay;
    const belfry::Schedule schedule =
        kind == Kind::once ? loop_.after(first_interval) : loop_.every(first_interval, repeat);
    const auto callback = [this] { in_callback(); };
    if (handle == Handle::timer) timer_ = schedule.make_timer(callback);
    id_ = timer_.arm() ? timer_.id() : schedule.run(callback);
  }

  /// Checks the history, and that the timer then runs just when `remaining` says.
  ~Recorded() {
    drift({});
    task_.reset();
    const std::optional<Duration> left = remaining();
    refresh();
    remaining();
    require(history_.linearizable({first_interval, first_interval}), "some order explains it");
    if (!left) return;
    pass(*loop_.remaining(id_) - 1ns);
    require(loop_.run_due() == 0, "no run before the last deadline");
    pass(1ns);
    require(loop_.run_due() == 1, "a run at the last deadline");
  }

  void come_due() {
    pass(first_interval);
    task_ = take_one(loop_);
  }

  void run() {
    last_sign_of_run_ = history_.now();
    (*task_)();
    history_.record(last_sign_of_run_, [ran = ran_](Timing& timing, Duration now) {
      if (!ran) return !timing.task_holds;
      timing.in_run = false;
      if (timing.deadline == Timing::after_this_run) timing.deadline = now + timing.interval;
      return true;
    });
  }

  void reset(Duration delay) {
    record([&] { return loop_.reset(id_, delay); },
           [delay](Timing& timing, Duration now) {
             return timing.move(delay == Duration::max() ? Timing::never : now + delay);
           });
  }

  void refresh() {
    record([&] { return loop_.refresh(id_); },
           [](Timing& timing, Duration now) { return timing.move(now + timing.interval); });
  }

  void set_interval(Duration interval, From from) {
    record([&] { return loop_.set_interval(id_, interval, from); },
           [interval, from, handle = handle_](Timing& timing, Duration now) {
             if (!timing.deadline && handle == Handle::id) return false;
             const Duration old = std::exchange(timing.interval, interval);
             if (!timing.deadline) return true;
             if (from == From::now) return timing.move(now + interval);
             const Duration deadline = *timing.deadline;
             const bool stays = deadline == Timing::never || deadline == Timing::after_this_run;
             return timing.move(stays ? deadline : std::max(deadline + interval - old, now));
           });
  }

  void arm(Duration delay) {
    record([&] { return timer_.arm(delay); },
           [delay](Timing& timing, Duration now) {
             timing.replace(now + delay);
             return true;
           });
  }

  void arm() {
    record([&] { return timer_.arm(); },
           [](Timing& timing, Duration now) {
             timing.replace(now + timing.interval);
             return true;
           });
  }

  void disarm() {
    record([&] { return timer_.disarm(); },
           [](Timing& timing, Duration /*now*/) {
             const auto idle = timing.deadline ? CancelResult::cancelled : CancelResult::gone;
             timing.replace(std::nullopt);
             return timing.in_run ? CancelResult::running : idle;
           });
  }

  /// Only while time stands still: it is no move, and may read the clock after one.
  std::optional<Duration> remaining() {
    static constexpr Duration for_ever = 24h * 365;
    using Left = std::optional<Duration>;
    return record([&] { return std::min(loop_.remaining(id_), Left(for_ever)); },
                  [](Timing& timing, Duration now) -> Left {
                    if (!timing.deadline) return std::nullopt;
                    return std::clamp(*timing.deadline - now, Duration::zero(), for_ever);
                  });
  }

 private:
  template <class Call, class Specified>
  std::invoke_result_t<Call> record(const Call& call, Specified specified) {
    const History::Moment begin = history_.now();
    const auto result = call();
    history_.record(begin,
                    [=](Timing& timing, Duration now) { return specified(timing, now) == result; });
    return result;
  }

  void in_callback() {
    ran_ = true;
    history_.record(last_sign_of_run_, [kind = kind_](Timing& timing, Duration now) {
      if (!timing.task_holds) return false;
      const Duration next_point = now - now % first_interval + first_interval;
      timing.replace(kind == Kind::skip_missed ? next_point : Timing::after_this_run);
      if (kind == Kind::once) timing.deadline.reset();
      return timing.in_run = true;
    });
    step();
    last_sign_of_run_ = history_.now();
  }

  Kind kind_;
  Handle handle_;
  History history_;
  History::Moment last_sign_of_run_{};
  bool ran_ = false;
  belfry::TimerLoop loop_{options()};
  belfry::Timer timer_;
  belfry::TimerId id_;
  std::optional<belfry::Task> task_;
};

/// From so few values that moves often bring a deadline, or an interval, back.
void any_move(Recorded& timer, Recorded::Handle handle) {
  static constexpr std::array<Duration, 4> delays{1s, 2s, 3s, Duration::max()};
  static constexpr std::array<Duration, 4> intervals{2s, 3s, long_interval, longer_interval};
  switch (choose(handle == Recorded::Handle::timer ? 7 : 4)) {
    case 0:
      return timer.reset(delays.at(choose(4)));
    case 1:
      return timer.refresh();
    case 2:
      return timer.set_interval(intervals.at(choose(4)), From::now);
    case 3:
      return timer.set_interval(intervals.at(choose(4)), From::start);
    case 4:
      return timer.arm(delays.at(choose(3)));
    case 5:
      return timer.arm();
    default:
      return timer.disarm();
  }
}

template <Recorded::Handle handle>
void any_moves_against_run() {
  Recorded timer(static_cast<Recorded::Kind>(choose(3)), handle);
  timer.come_due();
  drift(History::grain);
  const auto moves = [&] {
    for (unsigned count = 1 + choose(2); count > 0; --count) any_move(timer, handle);
  };
  together([&] { timer.run(); }, moves, moves);
}

TEST(Moves, AgainstEachOtherAndARun) {
  check_at_random<any_moves_against_run<Recorded::Handle::id>>(6000);
}
TEST(Moves, AgainstArmsAndARun) {
  check_at_random<any_moves_against_run<Recorded::Handle::timer>>(6000);
}

void refresh_against_later_refresh() {
  Recorded timer;
  together([&] { timer.refresh(); },
           [&] {
             pass(1s);
             timer.refresh();
           });
}

TEST(Moves, RefreshAgainstLaterRefresh) { check_all<refresh_against_later_refresh>(1); }

void refresh_against_restored_deadline() {
  Recorded timer;
  pass(1s);
  timer.reset(2s);
  together([&] { timer.refresh(); },
           [&] {
             pass(1s);
             timer.reset(1s);
           });
}

TEST(Moves, RefreshAgainstRestoredDeadline) { check_all<refresh_against_restored_deadline>(1); }

void new_interval_against_refresh_and_reset() {
  Recorded timer;
  together([&] { timer.set_interval(20s, From::start); },
           [&] {
             timer.refresh();
             timer.remaining();
             timer.reset(1s);
           });
}

TEST(Moves, IntervalAgainstRefreshAndReset) {
  check_all<new_interval_against_refresh_and_reset>(1);
}

void new_interval_against_moves_that_come_back() {
  Recorded timer;
  pass(1s);
  together([&] { timer.set_interval(2s, From::start); },
           [&] {
             timer.reset(1h);
             timer.refresh();
           });
}

TEST(Moves, IntervalAgainstMovesThatComeBack) {
  check_all<new_interval_against_moves_that_come_back>(1);
}

void refresh_against_interval_that_keeps_the_deadline() {
  Recorded timer;
  timer.reset(Duration::max());
  together([&] { timer.refresh(); }, [&] { timer.set_interval(20s, From::start); });
}

TEST(Moves, RefreshAgainstIntervalThatKeepsTheDeadline) {
  check_all<refresh_against_interval_that_keeps_the_deadline>(1);
}

// The cell that the refresh reads is written again by a call that has yet to take effect.
void refresh_against_reuse_of_cell() {
  Recorded timer(Recorded::Kind::fixed_delay);
  timer.set_interval(long_interval, From::now);
  together([&] { timer.refresh(); },
           [&] {
             timer.set_interval(2s, From::start);
             timer.set_interval(longer_interval, From::start);
           });
}

TEST(Moves, RefreshAgainstReuseOfCell) { check_all<refresh_against_reuse_of_cell>(1); }

// Both find the same spare cell, and each may be overtaken between its write and its transition.
void two_intervals_for_one_cell() {
  Recorded timer;
  if (choose(2) == 0) timer.set_interval(long_interval, From::now);
  together([&] { timer.set_interval(2s, From::now); }, [&] { timer.set_interval(20s, From::now); });
}

TEST(Moves, TwoIntervalsForOneCell) { check_all<two_intervals_for_one_cell>(2); }

// The last arm shows which interval was stored last.
void idle_interval_against_arm() {
  Recorded timer(static_cast<Recorded::Kind>(choose(2)), Recorded::Handle::timer);
  timer.disarm();
  together(
      [&] {
        timer.set_interval(long_interval, From::now);
        timer.set_interval(2s, From::start);
      },
      [&] { timer.arm(); });
  timer.remaining();
  timer.arm();
}

TEST(Moves, IdleIntervalAgainstArm) { check_all<idle_interval_against_arm>(1); }

void idle_intervals_against_each_other() {
  Recorded timer(Recorded::Kind::once, Recorded::Handle::timer);
  timer.disarm();
  together([&] { timer.set_interval(2s, From::now); },
           [&] {
             timer.set_interval(20s, From::now);
             timer.remaining();
             timer.arm();
           });
  timer.remaining();
  timer.arm();
}

TEST(Moves, IdleIntervalsAgainstEachOther) { check_all<idle_intervals_against_each_other>(2); }

void two_intervals_and_a_reader() {
  Recorded timer;
  timer.set_interval(long_interval, From::now);
  const auto set_twice = [&](Duration interval) {
    timer.set_interval(interval, From::now);
    timer.set_interval(interval + 1s, From::start);
  };
  together([&] { set_twice(2s); }, [&] { set_twice(20s); },
           [&] {
             timer.refresh();
             timer.remaining();
           });
}

TEST(Moves, TwoIntervalsAndAReader) { check_at_random<two_intervals_and_a_reader>(2000); }

}  // namespace
}  // namespace model
