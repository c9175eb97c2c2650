// A TimerLoop inside libuv. Unlike a uv_timer_t, its timers can be added, moved and cancelled from
// any thread; they still run on the loop's thread, where they may call libuv.
#include <uv.h>

#include <belfry/belfry.hpp>
#include <cstdio>
#include <thread>

using namespace std::chrono_literals;

int main() {
  belfry::TimerLoop timers;
  uv_loop_t loop;
  uv_poll_t watcher;
  if (uv_loop_init(&loop) != 0 || uv_poll_init(&loop, &watcher, timers.fd()) != 0) return 1;
  watcher.data = &timers;
  uv_poll_start(&watcher, UV_READABLE, [](uv_poll_t* handle, int /*status*/, int /*events*/) {
    static_cast<belfry::TimerLoop*>(handle->data)->run_due();
  });

  const belfry::TimerId shutdown = timers.run_after(1h, [&] {
    std::puts("closing the watcher, which ends the loop");
    uv_close(reinterpret_cast<uv_handle_t*>(&watcher), nullptr);
  });
  const std::jthread helper([&] {
    std::puts("another thread brings the shutdown forward");
    timers.reset(shutdown, 20ms);
  });

  uv_run(&loop, UV_RUN_DEFAULT);
  return uv_loop_close(&loop) == 0 ? 0 : 1;
}

// Output:
// another thread brings the shutdown forward
// closing the watcher, which ends the loop
