#include <array>
#include <atomic>
#include <cstddef>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#include "support/each_driver.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

using State = TimerInfo::State;

struct Sighting {
  std::string name;
  State state;
  Duration time;
};

/// What inspect says of `id`, which it must visit exactly once.
Sighting sight(const Scheduler& timers, TimerId id) {
  std::vector<Sighting> found;
  timers.inspect([&](const TimerInfo& info) {
    if (info.id == id) found.push_back({std::string(info.name), info.state, info.time});
  });
  EXPECT_EQ(found.size(), 1U);
  return found.at(0);
}

template <std::size_t size>
struct Heartbeat {
  void operator()() const { throw std::runtime_error("no pulse"); }
  void operator()(int /*argument*/) const {}
  std::array<char, size> bytes{};
};

using Inspecting = OnEachDriver;
BELFRY_ON_EACH_DRIVER(Inspecting);

TEST_P(Inspecting, TheNameIsTheLabel) {
  const Schedule labelled = timers().after(1h).label("first").label("rpc deadline");
  const Timer idle = labelled.make_timer(forbidden);
  for (const TimerId id : {labelled.run(forbidden), labelled.every(1h).run(Heartbeat<64>()),
                           labelled.via(strand.submit()).run(Heartbeat<200>()), idle.id()}) {
    EXPECT_EQ(sight(timers(), id).name, "rpc deadline");
  }
}

TEST_P(Inspecting, WithNoLabelTheNameIsTheCallablesType) {
  timers().cancel(timers().after(1h).label("stale").run(forbidden));
  const Schedule later = timers().after(1h);
  const Timer idle = timers().make_timer(Heartbeat<1>());
  for (const TimerId id :
       {timers().run_after(1h, Heartbeat<1>()), later.every(1h).run(Heartbeat<64>()),
        later.run(Heartbeat<200>()), later.run(Heartbeat<1>(), 7), idle.id()}) {
    const std::string name = sight(timers(), id).name;
    EXPECT_NE(name.find("Heartbeat"), std::string::npos) << name;
  }
}

TEST_P(Inspecting, TellsIdleWaitingDueAndRunningApart) {
  const Timer idle = timers().make_timer(forbidden);
  const TimerId waiting = timers().run_after(1h, forbidden);
  const TimerId queued = timers().after(0s).via(strand.submit()).run(forbidden);
  const Task task = next_task();
  const TimerId running = timers().after(0s).every(1h).run(gated());
  run_into_gate();
  const TimerId due = timers().post(nothing);

  EXPECT_EQ(sight(timers(), idle.id()).state, State::idle);
  EXPECT_EQ(sight(timers(), waiting).state, State::waiting);
  EXPECT_EQ(sight(timers(), queued).state, State::due);
  EXPECT_EQ(sight(timers(), due).state, State::due);
  EXPECT_EQ(sight(timers(), running).state, State::running);
  timers().cancel(running);
  EXPECT_EQ(sight(timers(), running).state, State::running);
  open_gate();
}

TEST_P(Inspecting, ARunOffTheServicesOwnThreadsHasNoTime) {
  timers().after(0s).via(strand.submit()).run([&](Tick& tick) {
    driver->be_slow(1ms);
    const Sighting own = sight(timers(), tick.id());
    EXPECT_EQ(own.state, State::running);
    EXPECT_EQ(own.time, 0s);
    EXPECT_EQ(timers().stats().oldest_run, 0s);
    ++runs;
  });
  next_task()();
  EXPECT_EQ(runs, 1);
}

TEST_P(Inspecting, VisitsNoTimerThatHasEnded) {
  timers().cancel(timers().run_after(1h, forbidden));
  Timer timer = timers().make_timer(forbidden);
  timers().cancel(timer.id());
  timers().post(nothing);
  driver->run_all();
  timers().inspect([](const TimerInfo& info) { ADD_FAILURE() << info.name; });
}

TEST_P(Inspecting, VisitsEachLastingTimerOnceWhileOthersComeMoveRunAndGo) {
  std::vector<TimerId> lasting(500);
  for (TimerId& id : lasting) id = timers().every(1000h).label("lasting").run(nothing);
  std::atomic<bool> done = false;
  const BlockingCall churning([&] {
    for (std::size_t i = 0; !done; ++i) {
      timers().reset(lasting[i % lasting.size()], 0s);
      timers().cancel(timers().after(1h).label("brief").run(Heartbeat<40>()));
      timers().post(nothing);
      if (i % 64 == 0) driver->run_for(0s);
    }
  });
  for (int round = 0; round < repeats(100) || timers().stats().runs < 1000; ++round) {
    std::unordered_map<TimerId, int> visits;
    timers().inspect([&](const TimerInfo& info) {
      EXPECT_EQ(++visits[info.id], 1);
      if (info.name != "lasting") visits.erase(info.id);
    });
    EXPECT_EQ(visits.size(), lasting.size());
  }
  done = true;
}

TEST_P(Inspecting, TheVisitMayCallTheSchedulerAndItsNameLasts) {
  for (int i = 0; i < 100; ++i) timers().run_after(1h, Heartbeat<200>());
  int visits = 0;
  timers().inspect([&](const TimerInfo& info) {
    if (info.name == "added") return;
    const std::string name(info.name);
    EXPECT_EQ(sight(timers(), info.id).name, name);
    EXPECT_EQ(timers().cancel_and_wait(info.id), CancelResult::cancelled);
    timers().trim();
    for (int i = 0; i < 5; ++i) timers().after(1h).label("added").run(forbidden);
    EXPECT_EQ(info.name, name);
    ++visits;
  });
  EXPECT_EQ(visits, 100);
}

TEST_P(Inspecting, AVisitThatBlocksOrThrowsHoldsUpNoTimer) {
  const TimerId id = timers().run_after(1h, counted());
  const BlockingCall inspector([&] {
    EXPECT_TRUE(throws<std::range_error>("enough", [&] {
      timers().inspect([&](const TimerInfo& /*info*/) {
        gate.pass();
        throw std::range_error("enough");
      });
    }));
  });
  gate.await_arrival();
  timers().reset(id, 0s);
  await_runs(1);
  EXPECT_EQ(timers().cancel_and_wait(id), CancelResult::gone);
  gate.open();
}

using InspectedTimes = OnVirtualTime;

TEST_F(InspectedTimes, CountDownToTheDeadlineAndUpFromItOnEachClock) {
  const std::array ids{timers.run_after(10s, nothing),
                       timers.run_at(timers.now<WallClock>() + 10s, nothing),
                       timers.run_at(timers.now<BootClock>() + 10s, nothing)};
  timers.advance(4s);
  for (const TimerId id : ids) EXPECT_EQ(sight(timers, id).time, 6s);
  timers.stall(9s);
  for (const TimerId id : ids) {
    EXPECT_EQ(sight(timers, id).state, State::due);
    EXPECT_EQ(sight(timers, id).time, 3s);
  }
}

TEST(InspectingAService, ARunOnAWorkerOrTheTimerThreadCountsFromItsStart) {
  for (const unsigned workers : {0U, 1U}) {
    Gate gate;
    TimerService timers({.workers = workers});
    let_time_pass(20ms);
    const TimePoint before = Clock::now();
    const TimerId id = block_a_worker(timers, gate);
    let_time_pass(5ms);
    const Sighting stuck = sight(timers, id);
    EXPECT_EQ(stuck.state, State::running);
    EXPECT_GE(stuck.time, 5ms);
    EXPECT_LE(stuck.time, Clock::now() - before);
    gate.open();
  }
}

TEST(TheDefaultErrorLine, GivesTheLabelOrElseTheCallablesType) {
  TimerLoop loop;
  const auto line_from = [&](const Schedule& schedule) {
    schedule.run(Heartbeat<1>());
    testing::internal::CaptureStderr();
    loop.run_due();
    return testing::internal::GetCapturedStderr();
  };
  const std::string labelled = line_from(loop.after(0s).label("ping of db-7"));
  const std::string unlabelled = line_from(loop.after(0s));
  EXPECT_NE(labelled.find("ping of db-7"), std::string::npos) << labelled;
  EXPECT_NE(unlabelled.find("Heartbeat"), std::string::npos) << unlabelled;
  for (const std::string& line : {labelled, unlabelled}) {
    EXPECT_NE(line.find("no pulse"), std::string::npos) << line;
    EXPECT_EQ(line.find('\n'), line.size() - 1) << line;
  }
}

}  // namespace
}  // namespace belfry::test
