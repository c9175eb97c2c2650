// A program in which every timer of the steady clock is an AsioTimer. examples/websocket_server
// tries the same for Boost, with Beast.

#include <belfry/asio_everywhere.hpp>

#include <asio/io_context.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <asio/system_timer.hpp>
#include <concepts>
#include <vector>
#if ASIO_VERSION >= 103100
#include <asio/cancel_after.hpp>
#include <asio/cancel_at.hpp>
#endif

#include "support/testing.hpp"

namespace belfry::test {
namespace {

using Strand = asio::strand<asio::io_context::executor_type>;
using TimerOnStrand = asio::steady_timer::rebind_executor<Strand>::other;

static_assert(std::derived_from<asio::steady_timer, AsioTimer>);
static_assert(std::same_as<TimerOnStrand,
                           asio::basic_waitable_timer<Clock, asio::wait_traits<Clock>, Strand>>);

class Everywhere : public testing::Test {
 protected:
  Everywhere() { use_scheduler(context, timers); }

  /// A handler that notes when it is called.
  auto note(asio::error_code expected = {}) {
    return [this, expected](asio::error_code error) {
      EXPECT_EQ(error, expected);
      calls.push_back(timers.now() - start);
    };
  }
  std::vector<Duration> play_a_day() {
    timers.advance(24h, [this] {
      context.restart();
      context.poll();
    });
    return calls;
  }

  VirtualTimers timers;
  const TimePoint start = timers.now();
  std::vector<Duration> calls;
  asio::io_context context;
};

struct OwnTraits : asio::wait_traits<Clock> {};

TEST_F(Everywhere, EachTimerOfTheSteadyClockFollowsUseScheduler) {
  asio::steady_timer plain(context, 1h);
  TimerOnStrand on_strand(asio::make_strand(context), 2h);
  asio::basic_waitable_timer<Clock, OwnTraits> with_own_traits(context, 3h);
  plain.async_wait(note());
  on_strand.async_wait(note());
  with_own_traits.async_wait(note());
  const asio::steady_timer converted(std::move(on_strand));
  asio::steady_timer assigned(context);
  assigned = std::move(plain);
  EXPECT_EQ(play_a_day(), (std::vector<Duration>{1h, 2h, 3h}));
}

TEST_F(Everywhere, OtherClocksAndOtherContextsKeepRealTime) {
  asio::system_timer wall(context, 1h);
  wall.async_wait(note());
  EXPECT_TRUE(play_a_day().empty());

  asio::io_context other;
  asio::steady_timer real(other, 1ms);
  real.async_wait(note());
  EXPECT_EQ(other.run_one(), 1U);
  EXPECT_EQ(calls.size(), 1U);
  EXPECT_GE(Clock::now(), real.expiry());
}

TEST_F(Everywhere, ALibraryMayCallTheDeprecatedMembers) {
  asio::steady_timer timer(context);
  asio::error_code error = asio::error::try_again;
  EXPECT_EQ(timer.expires_from_now(1h), 0U);
  EXPECT_EQ(timer.expires_at(), start + 1h);
  for (int i = 0; i < 2; ++i) timer.async_wait(note(asio::error::operation_aborted));
  EXPECT_EQ(timer.cancel_one(error), 1U);
  EXPECT_FALSE(error);
  EXPECT_EQ(timer.cancel(error), 1U);
  timer.expires_at(TimePoint::min(), error);
  EXPECT_EQ(timer.expires_from_now(), Duration::min());
  timer.expires_from_now(2h, error);
  EXPECT_EQ(timer.expires_from_now(), 2h);
  timer.async_wait(note());
  EXPECT_EQ(play_a_day(), (std::vector<Duration>{0h, 0h, 2h}));
}

#if ASIO_VERSION >= 103100
TEST_F(Everywhere, AsiosOwnCancelAfterAndCancelAtFireOnVirtualTime) {
  using Socket = asio::local::stream_protocol::socket;
  Socket near(context);
  Socket far(context);
  asio::local::connect_pair(near, far);
  asio::steady_timer reused(context);
  const auto aborted = note(asio::error::operation_aborted);
  near.async_wait(Socket::wait_read, asio::cancel_after(1h, aborted));
  near.async_wait(Socket::wait_read, asio::cancel_at(start + 2h, aborted));
  near.async_wait(Socket::wait_read, asio::cancel_after(reused, 3h, aborted));
  EXPECT_EQ(play_a_day(), (std::vector<Duration>{1h, 2h, 3h}));
}
#endif

}  // namespace
}  // namespace belfry::test
