// No call is a cancellation point: a deferred pthread_cancel stays pending through each.

#include <pthread.h>

#include <memory>
#include <stdexcept>
#include <stop_token>
#include <vector>

#include "process/child.hpp"
#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/proc.hpp"
#include "support/service.hpp"

namespace belfry::test {
namespace {

/// Makes a call on a thread that has been cancelled, and expects that to act only afterwards.
class CancelledCall {
 public:
  /// It starts when the services are asleep, so that waking one takes a system call.
  explicit CancelledCall(std::function<void()> call) : call_(std::move(call)) {
    await_sleep_of_threads();
    EXPECT_EQ(pthread_create(&thread_, nullptr, enter, this), 0);
  }
  CancelledCall(const CancelledCall&) = delete;
  ~CancelledCall() {
    void* result = nullptr;
    pthread_join(thread_, &result);
    EXPECT_TRUE(returned_) << "the call was a cancellation point";
    EXPECT_EQ(result, PTHREAD_CANCELED) << "the call left cancellation disabled";
  }

  void await_blocking() const {
    eventually([this] { return returned_ || (id_ != 0 && is_asleep(id_)); });
    EXPECT_FALSE(returned_);
  }

 private:
  static void* enter(void* self) {
    static_cast<CancelledCall*>(self)->make_call();
    pthread_testcancel();
    return nullptr;
  }

  void make_call() {
    pthread_cancel(pthread_self());
    id_ = this_thread_id();
    call_();
    returned_ = true;
  }

  std::function<void()> call_;
  pthread_t thread_{};
  std::atomic<pid_t> id_{0};
  std::atomic<bool> returned_{false};
};

/// Gives `body` a process of its own, as a failure aborts.
void isolated(const std::function<void()>& body) { EXPECT_TRUE(succeeds_in_a_child(body)); }

void while_cancelled(std::function<void()> call) { const CancelledCall made(std::move(call)); }

/// `wait` must block until the gate, at which a callback is held, has opened.
void wait_while_cancelled(Gate& gate, std::function<void()> wait) {
  gate.await_arrival();
  const CancelledCall call(std::move(wait));
  call.await_blocking();
  gate.open();
}

TEST_P(EveryDriver, ConstructionAndDestructionAreNoCancellationPoints) {
  isolated([] {
    std::unique_ptr<Driver> driver;
    while_cancelled([&] { driver = make_driver(); });
    driver->timers().run_after(1h, forbidden);
    driver->run_for(0s);
    while_cancelled([&] { driver.reset(); });
  });
}

TEST_P(EveryDriver, AddsMovesAndCancelsAreNoCancellationPoints) {
  isolated([] {
    const auto made = make_driver();
    Driver& driver = *made;
    Scheduler& timers = driver.timers();
    const std::stop_source source;
    TimerId id;
    const std::vector<std::function<void()>> calls{
        [&] { id = timers.run_after(9h, forbidden); },
        [&] { timers.every(8h).jitter(1s).stop_on(source.get_token()).run(forbidden); },
        [&] { timers.run_at(timers.now<WallClock>() + 7h, forbidden); },
        [&] { EXPECT_TRUE(timers.reset(id, 6h)); },
        [&] { EXPECT_TRUE(timers.set_interval(id, 5h)); },
        [&] { EXPECT_TRUE(timers.refresh(id)); },
        [&] { EXPECT_EQ(timers.cancel(id), CancelResult::cancelled); },
        [&] { EXPECT_TRUE(source.request_stop()); },
        [&] { EXPECT_EQ(timers.stats().cancelled, 2U); },
        [&] {
          for (int i = 0; i < 20'000; ++i) timers.cancel(timers.run_after(1h, forbidden));
        }};
    for (const auto& call : calls) {
      driver.run_for(0s);
      while_cancelled(call);
    }
  });
}

TEST_P(EveryDriver, HandlesInspectionAndTrimmingAreNoCancellationPoints) {
  isolated([] {
    const auto made = make_driver();
    Driver& driver = *made;
    Scheduler& timers = driver.timers();
    TimerGroup group(timers);
    Timer timer;
    const std::vector<std::function<void()>> calls{
        [&] { timer = timers.make_timer(forbidden); },
        [&] { EXPECT_TRUE(timer.arm(9h)); },
        [&] { timers.calendar([](WallTime after) { return after + 8h; }).run(forbidden); },
        [&] {
          const Schedule members = timers.after(7h).coarse(10ms).in(group);
          for (int i = 0; i < 20'000; ++i) members.run(forbidden);
        },
        [&] { timers.inspect([](const TimerInfo& /*timer*/) {}); },
        [&] { EXPECT_EQ(timer.disarm(), CancelResult::cancelled); },
        [&] { EXPECT_EQ(group.close(), 20'000U); },
        [&] { timers.trim(); }};
    for (const auto& call : calls) {
      driver.run_for(0s);
      while_cancelled(call);
    }
  });
}

TEST(Cancellation, StaysPendingThroughALoopsTurn) {
  isolated([] {
    TimerLoop loop;
    std::vector<Task> tasks;
    loop.run_after(1h, forbidden);
    loop.post(nothing);
    while_cancelled([&] { EXPECT_EQ(loop.run_due(), 1U); });
    loop.post(nothing);
    while_cancelled([&] { EXPECT_EQ(loop.timeout_ms(), 0); });
    while_cancelled([&] { EXPECT_EQ(loop.take_due(tasks), 1U); });
    while_cancelled([&] { tasks.at(0)(); });
    EXPECT_EQ(loop.stats().runs, 2U);
  });
}

TEST(Cancellation, StaysPendingThroughTheLinesOnStandardError) {
  isolated([] {
    const auto fail = [](auto... /*anything*/) { throw std::runtime_error("as the test expects"); };
    TimerLoop plain;
    TimerLoop with_a_failing_handler({.on_error = fail});
    for (TimerLoop* loop : {&plain, &with_a_failing_handler}) {
      loop->post(fail);
      while_cancelled([&] { EXPECT_EQ(loop->run_due(), 1U); });
    }
  });
}

TEST(Cancellation, StaysPendingThroughTheFirstUseOfShared) {
  isolated([] {
    while_cancelled([] { EXPECT_TRUE(shared().run_after(1h, forbidden)); });
    await_a_run(shared());
  });
}

TEST(Cancellation, StaysPendingThroughCancelAndWait) {
  isolated([] {
    Gate gate;
    TimerService timers;
    const TimerId id = block_a_worker(timers, gate);
    wait_while_cancelled(gate, [&] { timers.cancel_and_wait(id); });
  });
}

TEST(Cancellation, StaysPendingThroughAStopThatWaitsForARun) {
  isolated([] {
    Gate gate;
    TimerService timers;
    block_a_worker(timers, gate);
    wait_while_cancelled(gate, [&] { timers.stop(Stop::run_due); });
  });
}

TEST(Cancellation, StaysPendingThroughAStopThatWaitsForAThread) {
  isolated([] {
    Gate gate;
    const auto hold_at_exit = [&](std::string_view /*name*/) {
      static thread_local const auto last_words = on_destruction([&] { gate.pass(); });
    };
    TimerService timers({.workers = 0, .on_thread_start = hold_at_exit});
    timers.post([&] { timers.stop(); });
    wait_while_cancelled(gate, [&] { timers.stop(); });
  });
}

TEST(Cancellation, StaysPendingThroughAStopWithALimit) {
  isolated([] {
    Gate gate;
    TimerService timers;
    block_a_worker(timers, gate);
    while_cancelled([&] { EXPECT_FALSE(timers.stop_for(1ms)); });
    wait_while_cancelled(gate, [&] { EXPECT_TRUE(timers.stop_for(1h)); });
  });
}

TEST(Cancellation, StaysPendingThroughDisarmAndWait) {
  isolated([] {
    Gate gate;
    TimerService timers;
    Timer timer = timers.make_timer([&] { gate.pass(); });
    timer.arm();
    wait_while_cancelled(gate, [&] { timer.disarm_and_wait(); });
  });
}

TEST(Cancellation, StaysPendingThroughCloseAndWait) {
  isolated([] {
    Gate gate;
    TimerService timers;
    TimerGroup group(timers);
    timers.after(0s).in(group).run([&] { gate.pass(); });
    wait_while_cancelled(gate, [&] { group.close_and_wait(); });
  });
}

}  // namespace
}  // namespace belfry::test
