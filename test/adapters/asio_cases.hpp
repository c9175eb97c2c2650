#pragma once

// The cases for either Asio. The file that includes this says what `net`, ErrorCode, SUITE and
// HAS_SLOTS are. The two Asios cannot share a translation unit, but here they share a program.

#include <atomic>
#include <future>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "support/captures.hpp"
#include "support/drivers.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

/// The driver is chosen at run time, so that each case is compiled once for each Asio.
struct DriverMaker {
  const char* name;
  std::unique_ptr<Driver> (*make)(Options);

  friend std::ostream& operator<<(std::ostream& out, const DriverMaker& maker) {
    return out << maker.name;
  }
};

template <class... Drivers>
auto makers_of() {
  return testing::Values(DriverMaker{Drivers::name, [](Options options) -> std::unique_ptr<Driver> {
                                       return std::make_unique<Drivers>(std::move(options));
                                     }}...);
}

auto every_driver() { return makers_of<ServiceDriver, LoopDriver, VirtualDriver>(); }

/// Counts the allocations that are made through it.
template <class T>
struct CountingAllocator {
  using value_type = T;

  explicit CountingAllocator(Count& count) noexcept : allocations(&count) {}
  template <class U>
  CountingAllocator(const CountingAllocator<U>& other) noexcept : allocations(other.allocations) {}

  T* allocate(std::size_t size) {
    ++*allocations;
    return std::allocator<T>().allocate(size);
  }
  void deallocate(T* memory, std::size_t size) { std::allocator<T>().deallocate(memory, size); }
  friend bool operator==(CountingAllocator, CountingAllocator) = default;

  Count* allocations;
};

struct HandlerWithAllocator {
  using allocator_type = CountingAllocator<void>;
  [[nodiscard]] allocator_type get_allocator() const noexcept {
    return allocator_type(*allocations);
  }
  void operator()(const auto& /*error*/) const { ++*calls; }

  Count* allocations;
  Count* calls;
};

// NOLINTBEGIN(misc-definitions-in-headers): each includer has its own

using Strand = net::strand<net::io_context::executor_type>;

/// An io_context, a strand of it, and the threads that run it once the test says so.
class Io {
 public:
  ~Io() { stop(); }

  void start() {
    work_.emplace(context.get_executor());
    while (threads_.size() < 3) threads_.emplace_back([this] { context.run(); });
  }
  /// Returns when the context has run out of work.
  void finish() {
    work_.reset();
    threads_.clear();
  }
  void stop() {
    context.stop();
    finish();
  }

  net::io_context context;
  Strand strand{context.get_executor()};

 private:
  std::optional<net::executor_work_guard<net::io_context::executor_type>> work_;
  std::vector<std::jthread> threads_;
};

/// What became of the handlers that it gave out.
struct Outcomes {
  auto handler(const Strand& strand) {
    return net::bind_executor(strand, [this, strand, mortal = Mortal(destroyed)](ErrorCode error) {
      EXPECT_TRUE(strand.running_in_this_thread());
      EXPECT_TRUE(!error || error == net::error::operation_aborted) << error.message();
      ++(error ? aborted : elapsed);
    });
  }
  [[nodiscard]] int called() const { return elapsed + aborted; }

  Count elapsed = 0;
  Count aborted = 0;
  Count destroyed = 0;
};

class SUITE : public testing::TestWithParam<DriverMaker> {
 protected:
  Scheduler& timers() { return driver->timers(); }
  void run_until_called(int count) {
    driver->run_until([&] { return outcomes.called() == count; });
  }
  template <class T>
  T result_of(std::future<T> future) {
    driver->run_until([&] { return future.wait_for(0s) == std::future_status::ready; });
    return future.get();
  }

  Outcomes outcomes;
  std::unique_ptr<Driver> driver = GetParam().make({});
  std::unique_ptr<Io> io = std::make_unique<Io>();
};

// One more level of macro, so that SUITE is expanded before GoogleTest quotes it.
#define EXPAND(macro, ...) macro(__VA_ARGS__)
#define DRIVER_TEST(name) EXPAND(TEST_P, SUITE, name)
EXPAND(INSTANTIATE_TEST_SUITE_P, On, SUITE, every_driver(), testing::PrintToStringParamName());

// asio_executor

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

DRIVER_TEST(RunsAreDroppedOnceTheContextIsDestroyed) {
  for (int round = 0; round < repeats(100); ++round) {
    io = std::make_unique<Io>();
    io->start();
    Count runs = 0;
    const ScopedTimer timer =
        timers().every(20us).via(asio_executor(io->strand)).run_scoped([&] { ++runs; });
    driver->run_until([&] { return runs > 0; });
    io.reset();

    const int last = runs;
    const std::uint64_t missed = timers().stats().missed;
    driver->run_until([&] { return timers().stats().missed > missed; });
    EXPECT_EQ(runs, last);
  }
}

// async_sleep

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

DRIVER_TEST(ASleepTakesAPlainCallback) {
  std::promise<ErrorCode> promise;
  std::future<ErrorCode> result = promise.get_future();
  async_sleep(timers(), 1ms, [promise = std::move(promise)](ErrorCode error) mutable {
    promise.set_value(error);
  });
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

DRIVER_TEST(ASleepPostsWithItsHandlersAllocator) {
  Count allocations = 0;
  Count calls = 0;
  io->start();
  async_sleep(
      timers(), 1ms,
      net::bind_executor(io->context.get_executor(), HandlerWithAllocator{&allocations, &calls}));
  driver->run_until([&] { return calls == 1; });
  io->finish();
  EXPECT_GE(allocations, 1);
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

// A service's own cases

#define SERVICE_NAME(suite) suite##OnAService
#define SERVICE_SUITE(suite) SERVICE_NAME(suite)
#define SERVICE_TEST(name) EXPAND(TEST, SERVICE_SUITE(SUITE), name)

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
