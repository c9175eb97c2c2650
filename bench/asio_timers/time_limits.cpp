// Puts a time limit on an operation that is in time. The operation is a post, the cheapest there
// is.

#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/experimental/awaitable_operators.hpp>
#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/version.hpp>
#include <belfry/asio.hpp>
#include <belfry/timer_service.hpp>
#include <cstddef>
#include <cstdint>
#if ASIO_VERSION >= 103100
#include <asio/cancel_after.hpp>
#endif

#include "harness.hpp"

namespace bench {
namespace {

/// With several limits pending, a new one is seldom the earliest, which costs Asio a system call.
constexpr std::size_t caller_count = 8;

struct Caller {
  asio::io_context& context;
  belfry::Scheduler& timers;
  std::size_t calls;
  std::size_t& in_time;
};

asio::awaitable<void> call_with_no_limit(Caller caller) {
  for (; caller.calls > 0; --caller.calls, ++caller.in_time) {
    co_await asio::post(caller.context, asio::use_awaitable);
  }
}

asio::awaitable<void> call_in_a_race(Caller caller) {
  using asio::experimental::awaitable_operators::operator||;
  asio::steady_timer timer(caller.context);
  for (; caller.calls > 0; --caller.calls) {
    timer.expires_after(request_timeout);
    const auto first = co_await (asio::post(caller.context, asio::use_awaitable) ||
                                 timer.async_wait(asio::use_awaitable));
    if (first.index() == 0) ++caller.in_time;
  }
}

asio::awaitable<void> call_with_belfrys_limit(Caller caller) {
  for (; caller.calls > 0; --caller.calls, ++caller.in_time) {
    co_await asio::post(caller.context,
                        belfry::cancel_after(caller.timers, request_timeout, asio::use_awaitable));
  }
}

#if ASIO_VERSION >= 103100
asio::awaitable<void> call_with_asios_limit(Caller caller) {
  for (; caller.calls > 0; --caller.calls, ++caller.in_time) {
    co_await asio::post(caller.context, asio::cancel_after(request_timeout, asio::use_awaitable));
  }
}
#endif

void add_way(const char* name, asio::awaitable<void> (*call)(Caller)) {
  add({"asio_limit", 1}, name, [call](benchmark::State& state) {
    const std::size_t calls = scaled(million / 5);
    belfry::TimerService timers({.workers = 0});
    asio::io_context context(1);
    std::size_t in_time = 0;
    for (std::size_t i = 0; i < caller_count; ++i) {
      asio::co_spawn(context, call({context, timers, calls / caller_count, in_time}),
                     asio::detached);
    }
    const Stopwatch watch = run_producers(1, [&](std::size_t /*thread*/) { context.run(); });
    watch.report(state, static_cast<std::int64_t>(calls));
    state.counters["operations"] = static_cast<double>(calls);
    state.counters["asio_version"] = ASIO_VERSION;
    require(state, in_time == calls);
  });
}

}  // namespace

void add_asio_limit_benchmarks() {
  add_way("none", call_with_no_limit);
  add_way("race", call_in_a_race);
  add_way("belfry", call_with_belfrys_limit);
#if ASIO_VERSION >= 103100
  add_way("asio", call_with_asios_limit);
#endif
}

}  // namespace bench
