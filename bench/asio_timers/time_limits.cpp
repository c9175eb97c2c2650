// Puts a time limit on an operation that is in time: a coroutine's post, which is the cheapest
// there is, and a socket's read with a plain handler.

#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/experimental/awaitable_operators.hpp>
#include <asio/io_context.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/version.hpp>
#include <belfry/asio.hpp>
#include <belfry/timer_service.hpp>
#include <cstddef>
#include <cstdint>
#include <deque>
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

/// Sends a byte to itself and reads it, over and over. `limit(timers, handler)` gives the token.
template <class Limit>
class Reader {
 public:
  Reader(Caller caller, Limit limit)
      : caller_(caller), limit_(limit), near_(caller.context), far_(caller.context) {
    asio::local::connect_pair(near_, far_);
    asio::post(caller.context, [this] { read(); });
  }

 private:
  void read() {
    if (caller_.calls-- == 0) return;
    far_.send(asio::buffer(&byte_, 1));
    near_.async_read_some(asio::buffer(&byte_, 1),
                          limit_(caller_.timers, [this](asio::error_code error, std::size_t) {
                            if (!error) ++caller_.in_time;
                            read();
                          }));
  }

  Caller caller_;
  Limit limit_;
  asio::local::stream_protocol::socket near_;
  asio::local::stream_protocol::socket far_;
  char byte_ = 0;
};

/// `start(caller)` starts all the callers, and gives whatever must be kept while they run.
template <class Start>
void add_pass(const char* workload, const char* name, Start start) {
  add({workload, 1}, name, [start](benchmark::State& state) {
    const std::size_t calls = scaled(million / 5);
    belfry::TimerService timers({.workers = 0});
    asio::io_context context(1);
    std::size_t in_time = 0;
    [[maybe_unused]] const auto kept = start({context, timers, calls / caller_count, in_time});
    const Stopwatch watch = run_producers(1, [&](std::size_t /*thread*/) { context.run(); });
    watch.report(state, static_cast<std::int64_t>(calls));
    state.counters["operations"] = static_cast<double>(calls);
    state.counters["asio_version"] = ASIO_VERSION;
    require(state, in_time == calls);
  });
}

void add_posts(const char* name, asio::awaitable<void> (*call)(Caller)) {
  add_pass("asio_limit", name, [call](Caller caller) {
    for (std::size_t i = 0; i < caller_count; ++i) {
      asio::co_spawn(caller.context, call(caller), asio::detached);
    }
    return nullptr;
  });
}

template <class Limit>
void add_reads(const char* name, Limit limit) {
  add_pass("asio_read", name, [limit](Caller caller) {
    std::deque<Reader<Limit>> readers;
    while (readers.size() < caller_count) readers.emplace_back(caller, limit);
    return readers;
  });
}

}  // namespace

void add_asio_limit_benchmarks() {
  add_posts("none", call_with_no_limit);
  add_posts("race", call_in_a_race);
  add_posts("belfry", call_with_belfrys_limit);
  add_reads("none", [](belfry::Scheduler& /*timers*/, auto handler) { return handler; });
  add_reads("belfry", [](belfry::Scheduler& timers, auto handler) {
    return belfry::cancel_after(timers, request_timeout, handler);
  });
#if ASIO_VERSION >= 103100
  add_posts("asio", call_with_asios_limit);
  add_reads("asio", [](belfry::Scheduler& /*timers*/, auto handler) {
    return asio::cancel_after(request_timeout, handler);
  });
#endif
}

}  // namespace bench
