#pragma once

// async_sleep.

#include <future>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "adapters/asio/support.hpp"

namespace belfry::test {
namespace {

// NOLINTBEGIN(misc-definitions-in-headers): each includer has its own

DRIVER_TEST(ASleepCompletesOnItsStrandAndNeverEarly) {
  io->start();
  const TimePoint start = timers().now();
  async_sleep(timers(), 3ms, outcomes.handler(io->strand));
  run_until_called(1);
  EXPECT_GE(timers().now() - start, 3ms);
  io->finish();
  EXPECT_EQ(outcomes.elapsed, 1);
  EXPECT_EQ(outcomes.destroyed, 1);
  driver->run_all();
}

DRIVER_TEST(ASleepOfNoTimeDoesNotCompleteInsideTheCall) {
  io->start();
  net::post(io->strand, [&] {
    async_sleep(timers(), -1s, outcomes.handler(io->strand));
    EXPECT_EQ(outcomes.called(), 0);
  });
  run_until_called(1);
  io->finish();
  EXPECT_EQ(outcomes.elapsed, 1);
}

DRIVER_TEST(ASleepIsWorkUntilItCompletes) {
  async_sleep(timers(), 1h, outcomes.handler(io->strand));
  io->context.poll();
  EXPECT_FALSE(io->context.stopped());

  driver->destroy();
  EXPECT_EQ(outcomes.called(), 0);
  io->context.run();
  EXPECT_EQ(outcomes.aborted, 1);
}

DRIVER_TEST(ASleepTakesACallbackThatIsBoundToTheSystemPool) {
  std::promise<ErrorCode> promise;
  std::future<ErrorCode> result = promise.get_future();
  auto callback = [promise = std::move(promise)](ErrorCode error) mutable {
    promise.set_value(error);
  };
  async_sleep(timers(), 1ms, net::bind_executor(net::system_executor(), std::move(callback)));
  EXPECT_FALSE(result_of(std::move(result)));
}

DRIVER_TEST(ASleepGivesAFuture) {
  const TimePoint start = timers().now();
  result_of(async_sleep(timers(), 2ms, net::use_future));
  EXPECT_GE(timers().now() - start, 2ms);

  std::future<void> never = async_sleep(timers(), 1h, net::use_future);
  driver->destroy();
  EXPECT_ANY_THROW(never.get());
}

DRIVER_TEST(ASleepLivesInItsHandlersMemoryWhichOnlyTheUsersThreadTouches) {
  Arena arena;
  async_sleep(timers(), 1ms,
              net::bind_executor(io->context.get_executor(), HandlerInArena{&arena}));
  EXPECT_EQ(arena.blocks, 1);
  std::jthread([this] { driver->run_for(1ms); }).join();
  io->context.run();
  EXPECT_EQ(arena.calls, 1);
  EXPECT_EQ(arena.allocations, 1);
}

net::awaitable<void> sleep_in_turn(Scheduler& timers, Strand strand, Duration delay, int times,
                                   Outcomes& outcomes) {
  const Mortal frame(outcomes.destroyed);
  for (ErrorCode error; times > 0 && !error; --times) {
    const TimePoint start = timers.now();
    co_await async_sleep(timers, delay, net::redirect_error(net::use_awaitable, error));
    EXPECT_TRUE(strand.running_in_this_thread());
    EXPECT_TRUE(error || timers.now() - start >= delay);
    ++(error ? outcomes.aborted : outcomes.elapsed);
  }
}

DRIVER_TEST(CoroutinesSleepOnTheirOwnStrands) {
  io->start();
  for (int i = 0; i < 20; ++i) {
    const Strand strand(io->context.get_executor());
    net::co_spawn(strand, sleep_in_turn(timers(), strand, i * 20us, 10, outcomes), net::detached);
  }
  run_until_called(200);
  io->finish();
  EXPECT_EQ(outcomes.elapsed, 200);
  EXPECT_EQ(outcomes.destroyed, 20);
}

DRIVER_TEST(ASleepOfNaNIsRefusedAtTheCall) {
  EXPECT_TRUE(refuses("delay", [&] { async_sleep(timers(), nan, outcomes.handler(io->strand)); }));
  EXPECT_EQ(io->context.run(), 0U);
  EXPECT_EQ(outcomes.destroyed, 1);
}

DRIVER_TEST(ASleepAtTheLimitOnTimersCompletesWithTryAgain) {
  driver = GetParam().make({.max_timers = 1});
  timers().run_after(1h, forbidden);
  std::vector<ErrorCode> errors;
  async_sleep(timers(), 0s,
              net::bind_executor(io->strand, [&](ErrorCode error) { errors.push_back(error); }));
  EXPECT_TRUE(errors.empty());
  io->context.run();
  EXPECT_EQ(errors, std::vector<ErrorCode>{net::error::try_again});
}

// Whichever goes first

DRIVER_TEST(DestroyingTheSchedulerAbortsItsSleeps) {
  io->start();
  for (int i = 0; i < 50; ++i) async_sleep(timers(), 1h, outcomes.handler(io->strand));
  net::co_spawn(io->strand, sleep_in_turn(timers(), io->strand, 1h, 1, outcomes), net::detached);
  net::post(io->strand, net::use_future).get();  // co_spawn may need two turns of the strand
  net::post(io->strand, net::use_future).get();
  ASSERT_EQ(timers().size(), 51U);

  driver->destroy();
  io->finish();
  EXPECT_EQ(outcomes.aborted, 51);
  EXPECT_EQ(outcomes.destroyed, 51);
}

DRIVER_TEST(DestroyingTheContextCancelsItsSleepsAndCallsNoHandler) {
  for (int i = 0; i < 50; ++i) async_sleep(timers(), 1h, outcomes.handler(io->strand));
  net::co_spawn(io->strand, sleep_in_turn(timers(), io->strand, 1h, 1, outcomes), net::detached);
  io->context.poll();
  ASSERT_EQ(timers().size(), 51U);

  io.reset();
  EXPECT_EQ(timers().size(), 0U);
  EXPECT_EQ(outcomes.destroyed, 51);
  EXPECT_EQ(outcomes.called(), 0);
}

DRIVER_TEST(ASleepThatStartsWhileTheContextIsDestroyedIsDropped) {
  net::post(io->context, [last_words = on_destruction([&, strand = io->strand] {
                            async_sleep(timers(), 1h, outcomes.handler(strand));
                          })] {});
  io.reset();
  EXPECT_EQ(timers().size(), 0U);
  EXPECT_EQ(outcomes.destroyed, 1);
  EXPECT_EQ(outcomes.called(), 0);
}

DRIVER_TEST(TheContextMayBeDestroyedWhileSleepsExpireAndTheSchedulerIsDestroyed) {
  constexpr int sleeps = 20;
  for (int round = 1; round <= repeats(200); ++round) {
    driver = GetParam().make({});
    io = std::make_unique<Io>();
    if (round % 2 == 0) io->start();
    for (int i = 0; i < sleeps; ++i) async_sleep(timers(), i * 10us, outcomes.handler(io->strand));
    on_threads(2, [&](int thread) {
      if (thread == 0) return io.reset();
      driver->run_for(round % 10 * 10us);
      driver->destroy();
    });
    ASSERT_EQ(outcomes.destroyed, round * sleeps);
  }
}

// The order of a context's services

/// Belfry meets the context before the first strand is made, and a sleep on that strand comes due,
/// on another thread, in the middle of the shutdown.
void expect_the_destroyer_to_get_the_handler(const auto& make_strand) {
  VirtualTimers timers;
  std::thread::id destroyer;
  std::optional<net::io_context> context(std::in_place);
  const Executor first_meeting = asio_executor(context->get_executor());
  net::use_service<ShutdownProbe>(static_cast<net::execution_context&>(*context)).action = [&] {
    std::jthread([&] { timers.advance(1s); }).join();
  };
  auto witness = on_destruction([&] { destroyer = std::this_thread::get_id(); });
  async_sleep(timers, 1s,
              net::bind_executor(make_strand(*context),
                                 [witness = std::move(witness)](ErrorCode) { forbidden(); }));
  context.reset();
  EXPECT_EQ(destroyer, std::this_thread::get_id());
  EXPECT_EQ(timers.size(), 0U);
}

DRIVER_TEST(TheThreadThatDestroysAContextDestroysItsHandlersWhateverWasMadeFirst) {
  expect_the_destroyer_to_get_the_handler([](auto& owner) { return net::make_strand(owner); });
  expect_the_destroyer_to_get_the_handler(
      [](auto& owner) { return net::io_context::strand(owner); });
}

// A service's own cases

SERVICE_TEST(ASleepOnAStoppedServiceIsAbortedAfterTheCall) {
  Outcomes outcomes;
  TimerService timers;
  Io io;
  timers.stop();
  net::post(io.strand, [&] {
    async_sleep(timers, 0s, outcomes.handler(io.strand));
    EXPECT_EQ(outcomes.called(), 0);
  });
  io.context.run();
  EXPECT_EQ(outcomes.aborted, 1);
}

SERVICE_TEST(EachSleepThatRacesTheStopCompletesOnce) {
  constexpr int sleeps = 50;
  Outcomes outcomes;
  for (int round = 1; round <= repeats(100); ++round) {
    TimerService timers({.workers = 1});
    Io io;
    io.start();
    on_threads(2, [&](int thread) {
      if (thread == 0) {
        eventually([&] { return timers.stats().added >= static_cast<unsigned>(round % sleeps); });
        return timers.stop(round % 2 == 0 ? Stop::run_due : Stop::cancel_pending);
      }
      for (int i = 0; i < sleeps; ++i) async_sleep(timers, i % 2 * 1h, outcomes.handler(io.strand));
    });
    io.finish();
    ASSERT_EQ(outcomes.called(), round * sleeps);
    ASSERT_EQ(outcomes.destroyed, round * sleeps);
  }
}

SERVICE_TEST(ASleepNeedsNoWorker) {
  Outcomes outcomes;
  Gate gate;
  TimerService timers({.workers = 1});
  Io io;
  timers.post([&] { gate.pass(); });
  gate.await_arrival();
  async_sleep(timers, 1ms, outcomes.handler(io.strand));
  io.context.run();
  EXPECT_EQ(outcomes.elapsed, 1);
  gate.open();
}

// Cancellation slots

#if HAS_SLOTS

DRIVER_TEST(EachKindOfCancellationAbortsASleepAfterTheEmit) {
  using Type = net::cancellation_type;
  for (const Type type : {Type::terminal, Type::partial, Type::total}) {
    net::cancellation_signal signal;
    async_sleep(timers(), 1h,
                net::bind_cancellation_slot(signal.slot(), outcomes.handler(io->strand)));
    net::post(io->strand, [&] {
      const int before = outcomes.called();
      signal.emit(Type::none);
      EXPECT_EQ(timers().size(), 1U);
      signal.emit(type);
      signal.emit(type);
      EXPECT_EQ(timers().size(), 0U);
      EXPECT_EQ(outcomes.called(), before);
    });
    io->context.restart();
    io->context.run();
  }
  EXPECT_EQ(outcomes.aborted, 3);
  EXPECT_EQ(outcomes.elapsed, 0);
}

DRIVER_TEST(AnEmitAfterTheSchedulerAndTheContextAreGoneDoesNothing) {
  net::cancellation_signal signal;
  async_sleep(timers(), 1h,
              net::bind_cancellation_slot(signal.slot(), outcomes.handler(io->strand)));
  io.reset();
  driver->destroy();
  signal.emit(net::cancellation_type::all);
  EXPECT_EQ(outcomes.called(), 0);
  EXPECT_EQ(outcomes.destroyed, 1);
}

DRIVER_TEST(ASleepCompletesOnceWhenItsCancellationRacesItsExpiry) {
  const int sleeps = repeats(2000);
  std::vector<net::cancellation_signal> signals(static_cast<std::size_t>(sleeps));
  io->start();
  int started = 0;
  for (net::cancellation_signal& signal : signals) {
    const Strand strand(io->context.get_executor());
    async_sleep(timers(), started % 20 * 5us,
                net::bind_cancellation_slot(signal.slot(), outcomes.handler(strand)));
    net::post(strand, [&signal] { signal.emit(net::cancellation_type::terminal); });
    if (++started % 10 == 0) run_until_called(started);
  }
  io->finish();
  EXPECT_EQ(outcomes.called(), sleeps);
  EXPECT_EQ(outcomes.destroyed, sleeps);
  driver->run_all();
}

/// Whether an operation that takes `needed` ends within `limit`.
net::awaitable<bool> in_time(Scheduler& timers, Duration needed, Duration limit) {
  using net::experimental::awaitable_operators::operator||;
  net::steady_timer operation(co_await net::this_coro::executor, needed);
  const auto first = co_await (operation.async_wait(net::use_awaitable) ||
                               async_sleep(timers, limit, net::use_awaitable));
  co_return first.index() == 0;
}

DRIVER_TEST(ASleepIsTheTimeoutOfAnotherOperation) {
  io->start();
  const auto race = [&](Duration needed, Duration limit) {
    return net::co_spawn(io->strand, in_time(timers(), needed, limit), net::use_future);
  };
  EXPECT_TRUE(race(1ms, 1h).get());
  EXPECT_EQ(timers().size(), 0U);
  EXPECT_FALSE(result_of(race(1h, 1ms)));
  for (int round = 0; round < repeats(200); ++round) result_of(race(50us, round % 10 * 10us));
  io->finish();
  driver->run_all();
}

#endif

// NOLINTEND(misc-definitions-in-headers)

}  // namespace
}  // namespace belfry::test
