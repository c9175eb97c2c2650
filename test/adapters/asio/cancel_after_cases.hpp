#pragma once

// cancel_after.

#include <array>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "adapters/asio/support.hpp"

namespace belfry::test {
namespace {

// NOLINTBEGIN(misc-definitions-in-headers): each includer has its own

#if HAS_SLOTS

class SUITE_NAMED(CancelAfter) : public VirtualIo {
 protected:
  void await_reply(auto token) {
    link.near.async_wait(net::socket_base::wait_read, std::move(token));
  }

  Link link{context};
};
#define LIMIT_TEST(name) EXPAND(TEST_F, SUITE_NAMED(CancelAfter), name)

LIMIT_TEST(AnOperationThatTakesTooLongIsCancelledAtTheLimit) {
  await_reply(belfry::cancel_after(*timers, 1s, log('a')));
  EXPECT_EQ(play(1s - 1ns), "");
  EXPECT_EQ(play(1ns), "a:aborted");
  EXPECT_TRUE(link.near.is_open());
  EXPECT_TRUE(context.stopped());
}

LIMIT_TEST(InTimeTheTimerEndsBeforeTheHandlerAndPostsNothing) {
  await_reply(belfry::cancel_after(*timers, 1s, std::function([this](ErrorCode error) {
    EXPECT_EQ(timers->size(), 0U);
    log('a')(error);
  })));
  EXPECT_EQ(timers->size(), 1U);
  link.reply();
  EXPECT_EQ(context.run(), 1U);
  EXPECT_EQ(play(1h), "a:ok");
}

LIMIT_TEST(AReplyThatCameInTimeBeatsTheLimitAfterABusySpell) {
  await_reply(belfry::cancel_after(*timers, 20ms, log('a')));
  net::post(context, [this] {
    link.reply();
    timers->advance(40ms);
  });
  context.run();
  EXPECT_EQ(log.text, "a:ok");
}

LIMIT_TEST(TheTokensOwnSlotStillReachesTheOperation) {
  net::cancellation_signal signal;
  await_reply(
      belfry::cancel_after(*timers, 1s, net::bind_cancellation_slot(signal.slot(), log('a'))));
  signal.emit(net::cancellation_type::total);
  EXPECT_EQ(play(0s), "a:aborted");
  EXPECT_EQ(timers->size(), 0U);

  await_reply(log('b'));
  signal.emit(net::cancellation_type::all);  // its operation is over
  EXPECT_EQ(play(1h), "a:aborted");
}

LIMIT_TEST(TheCancellationIsTerminalAndComesOnTheHandlersExecutor) {
  Io other;
  std::vector<net::cancellation_type> seen;
  std::shared_ptr<void> operation;
  auto token = belfry::cancel_after(*timers, 1s, net::bind_executor(other.strand, log('a')));
  net::async_initiate<decltype(token), void(ErrorCode)>(
      [&](auto handler) {
        EXPECT_TRUE(net::get_associated_executor(handler) == other.strand);
        net::get_associated_cancellation_slot(handler).assign([&](net::cancellation_type type) {
          EXPECT_TRUE(other.strand.running_in_this_thread());
          seen.push_back(type);
        });
        operation = std::make_shared<decltype(handler)>(std::move(handler));
      },
      token);
  timers->advance(1h);
  other.context.run();
  EXPECT_EQ(seen, std::vector{net::cancellation_type::terminal});
}

/// Asio calls such a handler directly, and spares it the way through an executor.
template <class Handler>
constexpr bool has_no_executor = requires {
  typename net::associated_executor<
      Handler, net::any_io_executor>::asio_associated_executor_is_unspecialised;
};

struct ExpectNoExecutor {
  using executor_type = net::io_context::executor_type;
  [[nodiscard]] executor_type get_executor() const noexcept { return executor; }
  void operator()(auto handler) const { EXPECT_TRUE(has_no_executor<decltype(handler)>); }

  executor_type executor;
};

LIMIT_TEST(AHandlerWithNoExecutorOfItsOwnStillHasNone) {
  auto token = belfry::cancel_after(*timers, 1s, log('a'));
  net::async_initiate<decltype(token), void(ErrorCode)>(ExpectNoExecutor{context.get_executor()},
                                                        token);
}

LIMIT_TEST(TheHandlersAllocatorStillServesTheOperation) {
  Arena arena;
  await_reply(belfry::cancel_after(*timers, 1s, HandlerInArena{&arena}));
  EXPECT_EQ(arena.blocks, 1);
  play(1s);
  EXPECT_EQ(arena.calls, 1);
}

/// Reads two bytes, twice, with one token.
net::awaitable<void> read_twice(Scheduler& timers, Link& link, Log& log) {
  ErrorCode error;
  std::array<char, 2> bytes{};
  const auto limited =
      belfry::cancel_after(timers, 1s, net::redirect_error(net::use_awaitable, error));
  for (const char name : {'a', 'b'}) {
    const std::size_t size = co_await net::async_read(link.near, net::buffer(bytes), limited);
    EXPECT_EQ(size, error ? 1U : 2U);
    log(name)(error);
  }
}

net::awaitable<void> wait_under_an_outer_adapter(Scheduler& timers, Link& link, Log& log) {
  ErrorCode error;
  co_await link.near.async_wait(
      net::socket_base::wait_read,
      net::redirect_error(belfry::cancel_after(timers, 1s, net::use_awaitable), error));
  log('a')(error);
}

LIMIT_TEST(AnotherAdapterMayWrapIt) {
  net::co_spawn(context, wait_under_an_outer_adapter(*timers, link, log), net::detached);
  EXPECT_EQ(play(1s), "a:aborted");
}

LIMIT_TEST(ACoroutineLimitsEachComposedReadFromItsOwnStart) {
  net::co_spawn(context, read_twice(*timers, link, log), net::detached);
  play(900ms);
  for (int i = 0; i < 3; ++i) link.reply();
  EXPECT_EQ(play(1s - 1ns), "a:ok");
  EXPECT_EQ(play(1ns), "a:ok b:aborted");
}

LIMIT_TEST(ItWorksWithFuturesDeferredOperationsAndOtherAdapters) {
  AsioTimer timer(context, 1h);
  std::future<void> future = timer.async_wait(belfry::cancel_after(*timers, 1s, net::use_future));
  auto later = timer.async_wait(belfry::cancel_after(*timers, 1s, deferred));
  timer.async_wait(belfry::cancel_after(*timers, 1h, belfry::cancel_after(*timers, 2s, log('n'))));
  async_sleep(*timers, 1h,
              belfry::cancel_after(*timers, 3s, net::bind_executor(context, log('s'))));
  EXPECT_EQ(play(3s), "n:aborted s:aborted");
  ASSERT_EQ(future.wait_for(0s), std::future_status::ready);
  EXPECT_ANY_THROW(future.get());

  std::move(later)(log('d'));
  EXPECT_EQ(play(1s - 1ns), "n:aborted s:aborted");
  EXPECT_EQ(play(1ns), "n:aborted s:aborted d:aborted");
}

LIMIT_TEST(ALimitThatCannotBeKeptCancelsTheOperation) {
  await_reply(belfry::cancel_after(*timers, 1h, log('a')));
  timers.emplace(Options{.max_timers = 1});
  EXPECT_EQ(play(0s), "a:aborted");
  timers->run_after(1h, forbidden);
  await_reply(belfry::cancel_after(*timers, 1h, log('b')));
  EXPECT_EQ(play(0s), "a:aborted b:aborted");
  EXPECT_TRUE(refuses("delay", [&] { await_reply(belfry::cancel_after(*timers, nan, log('c'))); }));
}

LIMIT_TEST(TheContextsShutdownEndsTheTimerAtAnyStageOfItsExpiry) {
  for (int turns = -1; turns <= 4; ++turns) {
    std::optional<net::io_context> doomed(std::in_place);
    auto owned = std::make_shared<Link>(*doomed);
    const std::weak_ptr<Link> watched = owned;
    auto& socket = owned->near;
    socket.async_wait(
        net::socket_base::wait_read,
        belfry::cancel_after(
            *timers, 1s, std::function([owned = std::move(owned)](ErrorCode) { forbidden(); })));
    if (turns >= 0) timers->advance(1s);
    for (int turn = 0; turn < turns; ++turn) doomed->poll_one();
    doomed.reset();
    EXPECT_TRUE(watched.expired());
    EXPECT_EQ(timers->size(), 0U);
  }
}

/// A socket that is destroyed puts its aborted read at the back of the context's queue, where the
/// limit may be ahead of it. The socket's memory is overwritten, so this needs no sanitizer.
LIMIT_TEST(ASocketMayBeDestroyedAtAnyStageOfAStopOrAnExpiry) {
  using Socket = net::local::stream_protocol::socket;
  for (int scene = 0; scene < 16; ++scene) {
    net::io_context owner;
    Link fresh(owner);
    alignas(Socket) std::array<unsigned char, sizeof(Socket)> memory{};
    auto* const socket = new (memory.data()) Socket(std::move(fresh.near));
    log.text.clear();
    socket->async_wait(Socket::wait_read, belfry::cancel_after(timers.emplace(), 1s, log('a')));
    std::function<void(int)> destroy_after = [&](int turns) {
      if (turns > 0) return net::post(owner, [&, turns] { destroy_after(turns - 1); });
      std::destroy_at(socket);
      memory.fill(0xff);
    };
    net::post(owner, [&] {
      if (scene / 2 > 0) destroy_after(scene / 2);
      if (scene % 2 == 0) timers->advance(1s);
      timers.reset();
      if (scene / 2 == 0) destroy_after(0);
    });
    poll(owner);
    EXPECT_EQ(log.text, "a:aborted") << "scene " << scene;
  }
}

LIMIT_TEST(TheHandlerThatStopsTheSchedulerMayDestroyTheSocketOfAComposedRead) {
  auto owned = std::make_unique<Link>(context);
  std::array<char, 2> bytes{};
  const auto note = [this](ErrorCode error, std::size_t /*size*/) { log('a')(error); };
  net::async_read(owned->near, net::buffer(bytes), belfry::cancel_after(*timers, 1h, note));
  net::post(context, [&] {
    timers.reset();
    owned->near.close();
    owned.reset();
  });
  context.run();
  EXPECT_EQ(log.text, "a:aborted");
}

DRIVER_TEST(AnOperationCompletesOnceWhenItRacesItsLimit) {
  const int operations = repeats(2000);
  io->start();
  for (int started = 0; started < operations;) {
    const Strand strand(io->context.get_executor());
    async_sleep(timers(), started % 7 * 10us,
                belfry::cancel_after(timers(), started % 5 * 10us, outcomes.handler(strand)));
    if (++started % 10 == 0) run_until_called(started);
  }
  io->finish();
  EXPECT_EQ(outcomes.called(), operations);
  EXPECT_EQ(outcomes.destroyed, operations);
  EXPECT_EQ(timers().size(), 0U);
}

#endif

// NOLINTEND(misc-definitions-in-headers)

}  // namespace
}  // namespace belfry::test
