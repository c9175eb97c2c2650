#pragma once

// asio_executor.

#include <future>
#include <memory>
#include <stdexcept>
#include <thread>

#include "adapters/asio/support.hpp"

namespace belfry::test {
namespace {

// NOLINTBEGIN(misc-definitions-in-headers): each includer has its own

DRIVER_TEST(TimersRunOnTheirStrandInOrder) {
  io->start();
  const Schedule schedule = timers().after(1ms).via(asio_executor(io->strand));
  Count runs = 0;
  for (int i = 0; i < 100; ++i) {
    schedule.run([&, i] {
      EXPECT_TRUE(io->strand.running_in_this_thread());
      EXPECT_EQ(runs++, i);
    });
  }
  driver->run_until([&] { return runs == 100; });
  io->finish();
}

DRIVER_TEST(TheOlderStrandClassServesAsWell) {
  io->start();
  const net::io_context::strand strand(io->context);
  Count calls = 0;
  const auto note = [&] {
    EXPECT_TRUE(strand.running_in_this_thread());
    ++calls;
  };
  timers().after(1ms).via(asio_executor(strand)).run(note);
  async_sleep(timers(), 1ms, net::bind_executor(strand, [&](ErrorCode) { note(); }));
  driver->run_until([&] { return calls == 2; });
  io->finish();
}

DRIVER_TEST(AnExecutorHoldsNoWorkEvenIfMadeFromOneThatDoes) {
  const Executor executor = asio_executor(
      net::require(io->context.get_executor(), net::execution::outstanding_work.tracked));
  const ScopedTimer timer = timers().after(1h).via(executor).run_scoped(forbidden);
  EXPECT_EQ(io->context.run(), 0U);
}

DRIVER_TEST(ATimerWhoseOwnerGoesWhileItsRunIsQueuedOnTheStrandNeverStarts) {
  struct Owner {
    ScopedTimer timer;
    int timeouts = 0;
  };
  auto owner = std::make_unique<Owner>();
  net::post(io->strand, [&] { owner.reset(); });
  owner->timer = timers().after(0s).via(asio_executor(io->strand)).run_scoped([self = owner.get()] {
    ++self->timeouts;
    forbidden();
  });
  driver->run_for(1ms);  // by now the run is in the strand's queue, behind the owner's end

  const std::uint64_t runs = timers().stats().runs;
  io->context.run();
  EXPECT_EQ(owner, nullptr);
  EXPECT_EQ(timers().stats().runs, runs);
  EXPECT_EQ(timers().size(), 0U);
}

DRIVER_TEST(ACancelOnTheStrandIsNeverTooLateToKnow) {
  io->start();
  const Schedule schedule = timers().after(0s).via(asio_executor(io->strand));
  for (int round = 0; round < repeats(500); ++round) {
    bool ran = false;  // only the strand touches it
    std::promise<void> checked;
    const TimerId id = schedule.run([&] { ran = true; });
    if (round % 2 == 0) driver->run_for(0s);
    net::post(io->strand, [&] {
      EXPECT_EQ(timers().cancel(id) == CancelResult::cancelled, !ran);
      EXPECT_EQ(timers().cancel(id), CancelResult::gone);
      checked.set_value();
    });
    result_of(checked.get_future());
  }
  io->finish();
}

DRIVER_TEST(ARepeatingTimerEndsWhenItsContextIsDestroyed) {
  for (int round = 1; round <= repeats(100); ++round) {
    io = std::make_unique<Io>();
    io->start();
    Count runs = 0;
    const Schedule schedule = timers().every(20us).via(asio_executor(io->strand));
    const ScopedTimer timer =
        schedule.run_scoped([&, mortal = Mortal(outcomes.destroyed)] { ++runs; });
    driver->run_until([&] { return runs > 0; });
    io.reset();

    EXPECT_EQ(outcomes.destroyed, round);
    EXPECT_FALSE(schedule.run(forbidden));
    EXPECT_EQ(timers().size(), 0U);
  }
}

DRIVER_TEST(TheThreadThatDestroysAContextDestroysTheSocketsThatItsTimersOwn) {
  TimerService other({.workers = 0});
  const std::thread::id destroyer = std::this_thread::get_id();
  for (int round = 1; round <= repeats(50); ++round) {
    io = std::make_unique<Io>();
    const Executor executor = asio_executor(io->strand);
    for (Scheduler* scheduler : {&timers(), static_cast<Scheduler*>(&other)}) {
      for (const Duration delay : {Duration(1h), Duration(round * 5us)}) {
        auto witness = on_destruction([&] {
          EXPECT_EQ(std::this_thread::get_id(), destroyer);
          ++outcomes.destroyed;
        });
        scheduler->after(delay).via(executor).run([link = std::make_unique<Link>(io->context),
                                                   witness = std::move(witness)] { forbidden(); });
      }
    }
    io.reset();
    ASSERT_EQ(outcomes.destroyed, 4 * round);
  }
  EXPECT_EQ(timers().size() + other.size(), 0U);
}

/// A context shuts its services down newest first. If the reactor went before Belfry's service, it
/// would free the state of a socket that the stopping thread is closing.
SERVICE_TEST(AContextsShutdownWaitsForAStopBeforeItsReactorShutsDown) {
  Gate gate;
  Count abandoned = 0;
  TimerService timers({.workers = 0});
  auto context = std::make_unique<net::io_context>();
  const Executor executor = asio_executor(context->get_executor());  // before the first socket
  auto link = std::make_shared<Link>(*context);
  link->near.async_wait(net::socket_base::wait_read,
                        [link, mortal = Mortal(abandoned)](ErrorCode) { forbidden(); });
  link.reset();
  timers.after(1h).via(executor).run([slow = on_destruction([&] { gate.pass(); })] {});

  const std::jthread stopper([&] { timers.stop(); });
  gate.await_arrival();
  BlockingCall shutdown([&] { context.reset(); });
  EXPECT_TRUE(shutdown.blocks());
  EXPECT_EQ(abandoned, 0);
  gate.open();
  shutdown.join();
  EXPECT_EQ(abandoned, 1);
}

/// An executor of a context that refuses all that is posted to it.
struct RefusingExecutor {
  void execute(const auto& /*function*/) const { throw std::runtime_error("refused"); }
  [[nodiscard]] net::execution_context& query(net::execution::context_t /*property*/) const {
    return *owner;
  }
  static constexpr auto query(net::execution::blocking_t /*property*/) {
    return net::execution::blocking_t::never;
  }
  friend bool operator==(const RefusingExecutor&, const RefusingExecutor&) = default;

  net::io_context* owner;
};

DRIVER_TEST(APostThatThrowsLosesOnlyItsOwnRun) {
  Count runs = 0;
  timers().after(0s).via(asio_executor(RefusingExecutor{&io->context})).run(forbidden);
  timers().after(0s).via(asio_executor(io->strand)).run([&] { ++runs; });
  driver->run_for(1ms);
  EXPECT_TRUE(throws<std::runtime_error>("refused", [this] { io->context.run(); }));
  poll(io->context);
  EXPECT_EQ(runs, 1);
  EXPECT_EQ(timers().size(), 0U);
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace
}  // namespace belfry::test
