#pragma once

// Each case runs three ways: on Asio's steady_timer, on AsioTimer as it is by default, and on
// AsioTimer on a service. So Asio itself says what is right. They use real time, since steady_timer
// has no other.

#include <array>
#include <concepts>
#include <future>
#include <memory>
#include <optional>
#include <stdexcept>
#include <type_traits>
#include <utility>
#include <vector>

#include "adapters/asio/support.hpp"

namespace belfry::test {
namespace {

// NOLINTBEGIN(misc-definitions-in-headers): each includer has its own

enum class Way { steady_timer, by_default, on_a_service };

std::ostream& operator<<(std::ostream& out, Way way) {
  if (way == Way::steady_timer) return out << "steady_timer";
  return out << (way == Way::by_default ? "AsioTimer" : "AsioTimerOnAService");
}

void prepare(Way way, net::execution_context& context, Scheduler& service) {
  if (way == Way::on_a_service) use_scheduler(context, service);
}

struct TimerScene {
  explicit TimerScene(Way chosen) : way(chosen) { prepare(way, io->context, *timers); }
  net::io_context& context() { return io->context; }

  /// Runs the context until it is out of work, and gives the log.
  std::string run() {
    context().restart();
    context().run();
    return log.text;
  }

  Way way;
  Log log;
  Outcomes outcomes;
  std::optional<TimerService> timers{Options{.workers = 0}};
  std::unique_ptr<Io> io = std::make_unique<Io>();
};

/// The way is chosen at run time, so that each case is compiled once for each type of timer.
template <template <class> class Case>
void play_case(Way way) {
  if (way == Way::steady_timer) return Case<net::steady_timer>(way).play();
  Case<AsioTimer>(way).play();
}

using SUITE_NAMED(EitherTimer) = testing::TestWithParam<Way>;
EXPAND(INSTANTIATE_TEST_SUITE_P, As, SUITE_NAMED(EitherTimer),
       testing::Values(Way::steady_timer, Way::by_default, Way::on_a_service),
       testing::PrintToStringParamName());

// NOLINTBEGIN(bugprone-macro-parentheses): `name` names a class
#define TIMER_TEST(name)                                                          \
  template <class TypeParam>                                                      \
  struct name : TimerScene {                                                      \
    using TimerScene::TimerScene;                                                 \
    void play();                                                                  \
  };                                                                              \
  EXPAND(TEST_P, SUITE_NAMED(EitherTimer), name) { play_case<name>(GetParam()); } \
  template <class TypeParam>                                                      \
  void name<TypeParam>::play()
// NOLINTEND(bugprone-macro-parentheses)

// Members

TIMER_TEST(TheNestedTypesAreThoseOfSteadyTimer) {
  using OnStrand = typename TypeParam::template rebind_executor<Strand>::other;
  static_assert(std::same_as<typename TypeParam::executor_type, net::any_io_executor>);
  static_assert(std::same_as<typename TypeParam::clock_type, Clock>);
  static_assert(std::same_as<typename TypeParam::duration, Clock::duration>);
  static_assert(std::same_as<typename TypeParam::time_point, TimePoint>);
  static_assert(std::same_as<typename TypeParam::traits_type, net::wait_traits<Clock>>);
  static_assert(!std::is_copy_constructible_v<TypeParam>);
  static_assert(!std::is_convertible_v<net::io_context&, TypeParam>);
  EXPECT_TRUE(OnStrand(this->io->strand).get_executor() == this->io->strand);
}

TIMER_TEST(EachConstructorSetsTheExecutorAndTheExpiry) {
  net::io_context& context = this->context();
  const net::any_io_executor executor = context.get_executor();
  const TimePoint start = Clock::now();
  std::array<TypeParam, 6> made{TypeParam(context),        TypeParam(executor),
                                TypeParam(context, start), TypeParam(executor, start),
                                TypeParam(context, 1h),    TypeParam(executor, 1h)};
  const TimePoint end = Clock::now();
  for (TypeParam& timer : made) EXPECT_TRUE(timer.get_executor() == executor);
  for (std::size_t i = 0; i < 2; ++i) {
    EXPECT_EQ(made[i].expiry(), TimePoint{});
    EXPECT_EQ(made[i + 2].expiry(), start);
    EXPECT_GE(made[i + 4].expiry(), start + 1h);
    EXPECT_LE(made[i + 4].expiry(), end + 1h);
  }
}

TIMER_TEST(WaitsAreWorkAndCompleteInOrderAndNeverEarly) {
  TypeParam timer(this->context(), 2ms);
  for (const char name : {'a', 'b'}) timer.async_wait(this->log(name));
  EXPECT_EQ(this->run(), "a:ok b:ok");
  EXPECT_GE(Clock::now(), timer.expiry());
  EXPECT_EQ(timer.cancel(), 0U);

  timer.async_wait(this->log('c'));
  EXPECT_EQ(this->log.text, "a:ok b:ok");
  EXPECT_EQ(this->run(), "a:ok b:ok c:ok");
}

TIMER_TEST(WaitsThatAreOverdueCompleteInTheOrderOfTheirExpiries) {
  TypeParam last(this->context(), 1ms);  // this one passes between being set and being waited for
  TypeParam second(this->context(), last.expiry() - 1s);
  TypeParam first(this->context(), last.expiry() - 2s);
  TypeParam third(this->context(), last.expiry() - 1us);
  let_time_pass(1ms);
  last.async_wait(this->log('d'));
  second.async_wait(this->log('b'));
  third.async_wait(this->log('c'));
  first.async_wait(this->log('a'));
  EXPECT_EQ(this->run(), "a:ok b:ok c:ok d:ok");
}

TIMER_TEST(TheExtremesOfTimeMeanNeverAndAtOnce) {
  TypeParam never(this->context(), Duration::max());
  EXPECT_EQ(never.expiry(), TimePoint::max());
  TypeParam past(this->context(), TimePoint::min());
  never.async_wait(this->log('n'));
  past.async_wait([&](ErrorCode error) {
    this->log('p')(error);
    EXPECT_EQ(never.cancel(), 1U);
  });
  EXPECT_EQ(this->run(), "p:ok n:aborted");
}

TIMER_TEST(EachWayToCancelCountsTheWaitsThatItAborts) {
  TypeParam timer(this->context(), 1h);
  EXPECT_EQ(timer.cancel() + timer.cancel_one(), 0U);
  for (const char name : {'a', 'b', 'c'}) timer.async_wait(this->log(name));
  EXPECT_EQ(timer.cancel_one(), 1U);
  net::post(this->context(), [this] { this->log('p')({}); });
  EXPECT_EQ(timer.cancel(), 2U);
  timer.async_wait(this->log('d'));
  EXPECT_EQ(timer.expires_after(2h), 1U);
  timer.async_wait(this->log('e'));
  EXPECT_EQ(timer.expires_at(Clock::now() + 1ms), 1U);
  timer.async_wait(this->log('f'));
  EXPECT_EQ(this->log.text, "");
  EXPECT_EQ(this->run(), "a:aborted p:ok b:aborted c:aborted d:aborted e:aborted f:ok");
}

TIMER_TEST(TheWaitThatCancelOneLeavesStillExpires) {
  TypeParam timer(this->context(), 1ms);
  for (const char name : {'a', 'b'}) timer.async_wait(this->log(name));
  EXPECT_EQ(timer.cancel_one(), 1U);
  EXPECT_EQ(this->run(), "a:aborted b:ok");
}

TIMER_TEST(AnExpiryThatTheContextHasNotSeenCanBeReplaced) {
  TypeParam timer(this->context(), 1ms);
  timer.async_wait(this->log('a'));
  let_time_pass(3ms);
  EXPECT_EQ(timer.expires_after(1h), 1U);
  timer.async_wait(this->log('b'));
  poll(this->context());
  EXPECT_EQ(this->log.text, "a:aborted");
  EXPECT_FALSE(this->context().stopped());
}

TIMER_TEST(TheBlockingWaitReturnsAtTheExpiry) {
  TypeParam timer(this->context(), 1ms);
  timer.wait();
  EXPECT_GE(Clock::now(), timer.expiry());
  timer.expires_after(1ms);
  ErrorCode error = net::error::try_again;
  timer.wait(error);
  EXPECT_FALSE(error);
  EXPECT_GE(Clock::now(), timer.expiry());
}

TIMER_TEST(WaitsMoveWithTheTimerAndAnAssignmentAbortsTheOldOnes) {
  TypeParam first(this->context(), 1ms);
  const TimePoint expiry = first.expiry();
  first.async_wait(this->log('a'));
  TypeParam second(std::move(first));
  TypeParam third(this->io->strand, 1h);
  third.async_wait(this->log('b'));
  third = std::move(second);
  EXPECT_EQ(third.expiry(), expiry);
  EXPECT_TRUE(third.get_executor() == net::any_io_executor(this->context().get_executor()));
  EXPECT_EQ(this->run(), "b:aborted a:ok");

  // NOLINTBEGIN(bugprone-use-after-move): what is left is as if newly made
  EXPECT_EQ(first.expiry(), TimePoint{});
  EXPECT_EQ(first.cancel() + second.cancel(), 0U);
  first.async_wait(this->log('c'));
  // NOLINTEND(bugprone-use-after-move)
  EXPECT_EQ(this->run(), "b:aborted a:ok c:ok");
}

// Handlers

TIMER_TEST(AHandlerRunsOnItsOwnExecutorOrElseTheTimers) {
  const Strand own(this->context().get_executor());
  TypeParam timer(this->io->strand, 1ms);
  timer.async_wait([this](ErrorCode error) {
    EXPECT_TRUE(this->io->strand.running_in_this_thread());
    this->log('a')(error);
  });
  timer.async_wait(this->outcomes.handler(own));
  EXPECT_EQ(this->run(), "a:ok");
  EXPECT_EQ(this->outcomes.elapsed, 1);
}

TIMER_TEST(AWaitIsWorkForItsHandlersContextToo) {
  Io other;
  TypeParam timer(this->context(), 1ms);
  timer.async_wait(this->outcomes.handler(other.strand));
  other.context.poll();
  EXPECT_FALSE(other.context.stopped());
  this->run();
  EXPECT_EQ(this->outcomes.called(), 0);
  other.context.run();
  EXPECT_EQ(this->outcomes.elapsed, 1);
}

TIMER_TEST(AHandlersExceptionLeavesThroughRunAndTheOtherWaitsGoOn) {
  TypeParam timer(this->context(), 1ms);
  timer.async_wait([](ErrorCode) { throw std::runtime_error("from the handler"); });
  timer.async_wait(this->log('a'));
  EXPECT_TRUE(throws<std::runtime_error>("from the handler", [this] { this->run(); }));
  EXPECT_EQ(this->run(), "a:ok");
}

TIMER_TEST(AHandlersMemoryIsUsedOnTheUsersThreadAndIsFreeBeforeTheCall) {
  Arena arena;
  TypeParam timer(this->context(), 1ms);
  timer.async_wait(HandlerInArena{&arena});
  EXPECT_EQ(arena.blocks, 1);
  this->run();
  EXPECT_EQ(arena.calls, 1);
  EXPECT_EQ(arena.allocations, 1);
}

TIMER_TEST(AHandlerMayDestroyItsTimer) {
  auto owner = std::make_unique<TypeParam>(this->context(), 1ms);
  TypeParam& timer = *owner;
  timer.async_wait([owner = std::move(owner)](ErrorCode) mutable { owner.reset(); });
  timer.async_wait(this->log('a'));
  EXPECT_EQ(this->run(), "a:ok");
}

TIMER_TEST(TheDestructorDoesNotWaitForARunningHandler) {
  Gate gate;
  std::optional<TypeParam> timer(std::in_place, this->context(), 1ms);
  timer->async_wait([&](ErrorCode error) {
    gate.pass();
    this->log('a')(error);
  });
  this->io->start();
  gate.await_arrival();
  timer.reset();
  gate.open();
  this->io->finish();
  EXPECT_EQ(this->log.text, "a:ok");
}

// Threads

/// Sets two short waits over and over on its strand, so that cancels race expiries.
template <class T>
struct Rearmer {
  void step(int left) {
    counted += static_cast<int>(timer.expires_after(left % 8 * 10us));
    timer.async_wait([this, expiry = timer.expiry()](ErrorCode error) {
      EXPECT_TRUE(error || Clock::now() >= expiry);
      ++(error ? aborted : elapsed);
    });
    if (left == 1) return;
    pacer.expires_after(left % 5 * 10us);
    pacer.async_wait([this, left](ErrorCode) { step(left - 1); });
  }

  T timer;
  T pacer{timer.get_executor()};
  int counted = 0;
  int aborted = 0;
  int elapsed = 0;
};

TIMER_TEST(OnSeveralThreadsEachWaitCompletesOnceAndEachAbortWasCounted) {
  const int steps = repeats(500);
  std::vector<Rearmer<TypeParam>> rearmers;
  while (rearmers.size() < 8) rearmers.push_back({TypeParam(net::make_strand(this->context()))});
  this->io->start();
  for (auto& one : rearmers) net::post(one.timer.get_executor(), [&] { one.step(steps); });
  this->io->finish();
  for (const auto& one : rearmers) {
    EXPECT_EQ(one.aborted + one.elapsed, steps);
    EXPECT_EQ(one.aborted, one.counted);
  }
}

TIMER_TEST(ATimerWorksOnAThreadPool) {
  net::thread_pool pool(2);
  prepare(this->way, pool, *this->timers);
  TypeParam timer(pool, 1ms);
  timer.async_wait(this->log('a'));
  pool.join();
  EXPECT_EQ(this->log.text, "a:ok");
}

TIMER_TEST(AReplyThatCameInTimeBeatsItsTimeoutAfterABusySpell) {
  Link link(this->context());
  TypeParam timer(this->io->strand);
  net::post(this->io->strand, [&] {
    timer.expires_after(1ms);
    timer.async_wait([this](ErrorCode) { this->log('t')({}); });
    link.near.async_wait(net::socket_base::wait_read,
                         net::bind_executor(this->io->strand, this->log('r')));
    link.reply();
    let_time_pass(5ms);
  });
  EXPECT_EQ(this->run(), "r:ok t:ok");
}

// Ends

TIMER_TEST(TheDestructorAbortsTheWaits) {
  TypeParam(this->context(), 1h).async_wait(this->log('a'));
  EXPECT_EQ(this->timers->size(), 0U);
  EXPECT_EQ(this->log.text, "");
  EXPECT_EQ(this->run(), "a:aborted");
}

/// A handler owns its timer and a socket, as a session's does, and the context is destroyed while
/// such waits are pending or coming due. `order` says which of its services the context makes
/// first: those of its [t]imers, its [s]trands and its [r]eactor.
template <class T>
void expect_a_clean_shutdown(Way way, std::string_view order, bool scheduler_first) {
  SCOPED_TRACE(order);
  Count destroyed = 0;
  std::optional<TimerService> timers(Options{.workers = 0});
  std::optional<net::io_context> context(std::in_place);
  for (const char service : order) {
    if (service == 't') {
      prepare(way, *context, *timers);
      T(*context).cancel();
    }
    if (service == 's') {
      net::make_strand(*context);
      net::io_context::strand{*context};
    }
    if (service == 'r') Link{*context}.reply();
  }
  constexpr int sessions = 10;
  for (int i = 0; i < sessions; ++i) {
    auto timer = std::make_unique<T>(net::make_strand(*context), i == 0 ? 1h : i * 20us);
    T& waiter = *timer;
    waiter.async_wait([timer = std::move(timer), link = std::make_unique<Link>(*context),
                       mortal = Mortal(destroyed)](ErrorCode) { forbidden(); });
  }
  if (scheduler_first) timers.reset();
  EXPECT_EQ(destroyed, 0);
  context.reset();
  EXPECT_EQ(destroyed, sessions);
  EXPECT_TRUE(!timers || timers->size() == 0);
}

TIMER_TEST(TheContextsShutdownDestroysHandlersUncalledWhateverWasMadeFirst) {
  for (const char* order : {"tsr", "trs", "str", "srt", "rts", "rst"}) {
    expect_a_clean_shutdown<TypeParam>(this->way, order, false);
    expect_a_clean_shutdown<TypeParam>(this->way, order, true);
  }
}

TIMER_TEST(TheTimerTheContextAndTheSchedulerMayGoInAnyOrder) {
  for (const std::string_view order : {"tcs", "tsc", "stc", "cts", "cst", "sct"}) {
    // Asio does not let a timer of its own outlive its context.
    if (this->way != Way::on_a_service && order.find('c') < order.find('t')) continue;
    Count destroyed = 0;
    std::optional<TimerService> scheduler(Options{.workers = 0});
    std::optional<net::io_context> owner(std::in_place);
    prepare(this->way, *owner, *scheduler);
    std::optional<TypeParam> timer(std::in_place, *owner, 1h);
    timer->async_wait([mortal = Mortal(destroyed)](ErrorCode) { forbidden(); });
    for (const char next : order) {
      if (next == 't') timer.reset();
      if (next == 's') scheduler.reset();
      if (next == 'c') owner.reset();
      EXPECT_EQ(destroyed, owner ? 0 : 1) << order;
    }
  }
}

// NOLINTEND(misc-definitions-in-headers)

}  // namespace
}  // namespace belfry::test
