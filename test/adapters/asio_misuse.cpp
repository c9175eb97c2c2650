// With BELFRY_MISUSE, each line that ends in a comment must give one error, which has those words.

#include <asio/io_context.hpp>
#include <asio/post.hpp>
#include <asio/strand.hpp>
#include <belfry/asio.hpp>
#include <chrono>

// In Asio 1.22 this header compiles only after the others.
#include <asio/experimental/parallel_group.hpp>

void use(belfry::Scheduler& timers, asio::io_context& io) {
  const std::chrono::seconds delay(1);
  const auto plain = [](auto... /*results*/) {};
  const auto limited = belfry::cancel_after(timers, delay, plain);
#ifdef BELFRY_MISUSE
  using namespace asio::experimental;
  const auto sleep = [&](auto token) { return belfry::async_sleep(timers, delay, token); };
  auto group = make_parallel_group(sleep);
  group.async_wait(wait_for_one(), plain);  // belfry: .* async_sleep .* bind_executor or AsioTimer
  sleep(plain);                             // belfry: .* async_sleep .* bind_executor or AsioTimer
  asio::post(limited);                      // belfry: .* cancel_after .* bind_executor or AsioTimer
  const auto later = timers.after(delay);
  later.via(asio::make_strand(io)).run([] {});  // belfry: wrap .* belfry::asio_executor
  later.via(io.get_executor()).run([] {});      // belfry: wrap .* belfry::asio_executor
#endif
  asio::post(io, limited);
}
