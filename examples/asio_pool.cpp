// Belfry keeps the time, and an Asio thread pool runs the callbacks. Post to a strand or to an
// io_context in the same way.
#include <asio/post.hpp>
#include <asio/thread_pool.hpp>
#include <atomic>
#include <belfry/belfry.hpp>
#include <cstdio>
#include <latch>

using namespace std::chrono_literals;

int main() {
  constexpr int count = 100;
  std::atomic<int> on_pool = 0;
  std::latch finished(count);

  asio::thread_pool pool(4);  // before the service, which must not post to a destroyed pool
  belfry::TimerService timers(
      {.executor = [&pool](belfry::Task task) { asio::post(pool, std::move(task)); }});

  for (int i = 0; i < count; ++i) {
    timers.run_after(i * 100us, [&] {
      if (pool.get_executor().running_in_this_thread()) ++on_pool;
      finished.count_down();
    });
  }
  finished.wait();
  std::printf("%d of %d callbacks ran on the pool\n", on_pool.load(), count);
}

// Output:
// 100 of 100 callbacks ran on the pool
