#pragma once

// The completion tokens of async_wait, against both steady_timer and AsioTimer.

#include <functional>
#include <future>
#include <tuple>

#include "adapters/asio/timer_cases.hpp"

namespace belfry::test {
namespace {

// NOLINTBEGIN(misc-definitions-in-headers): each includer has its own

TIMER_TEST(AWaitGivesAFutureOrIsDetached) {
  TypeParam timer(this->context(), 1ms);
  std::future<void> elapsed = timer.async_wait(net::use_future);
  timer.async_wait(net::detached);
  TypeParam never(this->context(), 1h);
  std::future<void> aborted = never.async_wait(net::use_future);
  never.async_wait(net::detached);
  EXPECT_EQ(never.cancel(), 2U);
  this->run();
  EXPECT_NO_THROW(elapsed.get());
  EXPECT_ANY_THROW(aborted.get());
}

TIMER_TEST(AHandlerThatIsAnLvalueIsCopied) {
  TypeParam timer(this->context());
  std::function<void(ErrorCode)> handler = this->log('a');
  timer.async_wait(handler);
  timer.async_wait(std::as_const(handler));
  timer.async_wait(net::bind_executor(net::io_context::strand(this->context()), handler));
  EXPECT_EQ(this->run(), "a:ok a:ok a:ok");
}

void cancel_soon(auto& timer) {
  net::post(timer.get_executor(), [&timer] { timer.cancel(); });
}

template <class T>
net::awaitable<void> wait_in_three_ways(std::function<void(ErrorCode)> note) {
  const auto executor = co_await net::this_coro::executor;
  T timer(executor, 1ms);
  co_await timer.async_wait(net::use_awaitable);
  note({});

  net::use_awaitable_t<>::as_default_on_t<T> with_default(executor, 1ms);
  co_await with_default.async_wait();
  note({});

  ErrorCode error;
  timer.expires_after(1h);
  cancel_soon(timer);
  co_await timer.async_wait(net::redirect_error(net::use_awaitable, error));
  note(error);
}

TIMER_TEST(ACoroutineAwaitsAWait) {
  net::co_spawn(this->context(), wait_in_three_ways<TypeParam>(this->log('a')), net::detached);
  EXPECT_EQ(this->run(), "a:ok a:ok a:aborted");
}

#if HAS_SLOTS

TIMER_TEST(ACancellationSlotAbortsItsOwnWaitAndNoOther) {
  using Type = net::cancellation_type;
  for (const Type type : {Type::terminal, Type::partial, Type::total}) {
    net::cancellation_signal signal;
    TypeParam timer(this->context(), 1h);
    this->log.text.clear();
    timer.async_wait(this->log('a'));
    timer.async_wait(net::bind_cancellation_slot(signal.slot(), this->log('b')));
    timer.async_wait(this->log('c'));
    signal.emit(Type::none);
    EXPECT_EQ(poll(this->context()), 0U);
    signal.emit(type);
    signal.emit(type);
    EXPECT_EQ(timer.cancel(), 2U);
    EXPECT_EQ(this->run(), "b:aborted a:aborted c:aborted");
  }
}

template <class T>
net::awaitable<std::size_t> first_of_two() {
  using net::experimental::awaitable_operators::operator||;
  const auto executor = co_await net::this_coro::executor;
  T slow(executor, 1h);
  T quick(executor, 1ms);
  const auto first =
      co_await (slow.async_wait(net::use_awaitable) || quick.async_wait(net::use_awaitable));
  co_return first.index();
}

TIMER_TEST(TheFirstOfTwoWaitsCancelsTheOther) {
  auto first = net::co_spawn(this->context(), first_of_two<TypeParam>(), net::use_future);
  this->run();
  EXPECT_EQ(first.get(), 1U);
}

TIMER_TEST(ADeferredWaitStartsLaterAndJoinsAParallelGroup) {
  TypeParam slow(this->context(), 1h);
  TypeParam quick(this->context(), 1ms);
  auto later = slow.async_wait(deferred);
  EXPECT_EQ(slow.cancel(), 0U);
  net::experimental::make_parallel_group(std::move(later), quick.async_wait(deferred))
      .async_wait(net::experimental::wait_for_one(),
                  [this](auto /*order*/, ErrorCode first, ErrorCode second) {
                    this->log('s')(first);
                    this->log('q')(second);
                  });
  EXPECT_EQ(this->run(), "s:aborted q:ok");
}

#endif

#if HAS_NEW_TOKENS

TIMER_TEST(AWaitTakesTheTokensOfNewerVersions) {
  Arena arena;
  TypeParam timer(this->context(), 1h);
  timer.async_wait(net::any_completion_handler<void(ErrorCode)>(this->log('a')));
  timer.async_wait(net::as_tuple([this](auto result) { this->log('b')(std::get<0>(result)); }));
  timer.async_wait(
      net::prepend([this](char name, ErrorCode error) { this->log(name)(error); }, 'c'));
  timer.async_wait(
      net::append([this](ErrorCode error, char name) { this->log(name)(error); }, 'd'));
  timer.async_wait(net::consign(this->log('e'), std::make_unique<int>()));
  timer.async_wait(net::bind_allocator(ArenaAllocator<void>(arena), this->log('f')));
  timer.async_wait()(this->log('g'));
  EXPECT_EQ(arena.blocks, 1);
  EXPECT_EQ(timer.cancel(), 7U);
  EXPECT_EQ(this->run(), "a:aborted b:aborted c:aborted d:aborted e:aborted f:aborted g:aborted");
}

TIMER_TEST(APromiseStartsItsWaitAtOnce) {
  TypeParam timer(this->context(), 1h);
  auto promise = timer.async_wait(net::experimental::use_promise);
  EXPECT_EQ(timer.cancel(), 1U);
  promise(this->log('a'));
  EXPECT_EQ(this->run(), "a:aborted");
}

TIMER_TEST(AWaitForThePastDoesNotUseItsHandlersImmediateExecutor) {
  TypeParam timer(this->context());
  timer.async_wait(net::bind_immediate_executor(net::system_executor(), this->log('a')));
  EXPECT_EQ(this->log.text, "");
  EXPECT_EQ(this->run(), "a:ok");
}

TIMER_TEST(AsiosOwnCancelAfterAndCancelAtLimitAWait) {
  TypeParam slow(this->context(), 1h);
  slow.async_wait(net::cancel_after(1ms, this->log('s')));
  EXPECT_EQ(this->run(), "s:aborted");
  TypeParam quick(this->context(), 1ms);
  quick.async_wait(net::cancel_after(1h))(this->log('q'));
  EXPECT_EQ(this->run(), "s:aborted q:ok");
  slow.async_wait(net::cancel_at(Clock::now(), this->log('t')));
  EXPECT_EQ(this->run(), "s:aborted q:ok t:aborted");
}

TIMER_TEST(WaitsMoveToATimerWithAnotherTypeOfExecutor) {
  using OnStrand = typename TypeParam::template rebind_executor<Strand>::other;
  OnStrand first(this->io->strand, 1h);
  OnStrand second(this->io->strand, 1h);
  first.async_wait(this->log('a'));
  second.async_wait(this->log('b'));
  TypeParam timer(std::move(first));
  EXPECT_EQ(timer.cancel(), 1U);
  timer = std::move(second);
  EXPECT_EQ(timer.cancel(), 1U);
  EXPECT_EQ(this->run(), "a:aborted b:aborted");
}

#endif

// NOLINTEND(misc-definitions-in-headers)

}  // namespace
}  // namespace belfry::test
