// Belfry keeps the time, and an Asio thread pool runs the callbacks. A strand or an io_context's
// executor serves in the same way.
#include <asio/thread_pool.hpp>
#include <atomic>
#include <belfry/asio.hpp>
#include <belfry/belfry.hpp>
#include <cstdio>
#include <latch>

using namespace std::chrono_literals;

int main() {
  constexpr int count = 100;
  std::atomic<int> on_pool = 0;
  std::latch finished(count);

  asio::thread_pool pool(4);
  belfry::TimerService timers({.workers = 0});  // it needs no pool of its own
  const belfry::Executor executor = belfry::asio_executor(pool.get_executor());

  for (int i = 0; i < count; ++i) {
    timers.after(i * 100us).via(executor).run([&] {
      if (pool.get_executor().running_in_this_thread()) ++on_pool;
      finished.count_down();
    });
  }
  finished.wait();
  std::printf("%d of %d callbacks ran on the pool\n", on_pool.load(), count);
}

// Output:
// 100 of 100 callbacks ran on the pool
