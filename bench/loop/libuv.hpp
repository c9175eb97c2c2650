#pragma once

#include <uv.h>

#include <cstdint>
#include <deque>

#include "probe.hpp"

namespace bench::loop {

/// libuv. Handles are reused, and delays count from the time that the loop has cached.
class Libuv {
 public:
  static constexpr const char* name = "libuv";

  /// The loop owns the handle, which must live until the loop has closed it.
  struct Timer {
    Timer(Libuv& loop, Probe& target) : handle(&loop.timers_.emplace_back()) {
      uv_timer_init(&loop.loop_, handle);
      handle->data = &target;
    }
    uv_timer_t* handle;
  };

  Libuv() { uv_loop_init(&loop_); }
  Libuv(const Libuv&) = delete;
  Libuv& operator=(const Libuv&) = delete;
  ~Libuv() {
    uv_walk(&loop_, [](uv_handle_t* handle, void*) { uv_close(handle, nullptr); }, nullptr);
    uv_run(&loop_, UV_RUN_DEFAULT);
    uv_loop_close(&loop_);
  }

  void start(Timer& timer, Duration delay) {
    uv_timer_start(timer.handle, expire, static_cast<std::uint64_t>(delay / 1ms), 0);
  }
  void repeat(Timer& timer, Duration period) {
    const auto milliseconds = static_cast<std::uint64_t>(period / 1ms);
    uv_timer_start(timer.handle, expire, milliseconds, milliseconds);
  }
  void cancel(Timer& timer) { uv_timer_stop(timer.handle); }

  void turn() { uv_run(&loop_, UV_RUN_NOWAIT); }

  template <class Handler>
  void serve(int fd, Handler& handle) {
    uv_poll_init(&loop_, &readable_, fd);
    readable_.data = &handle;
    uv_poll_start(&readable_, UV_READABLE, on_readable<Handler>);
    uv_run(&loop_, UV_RUN_DEFAULT);
    uv_poll_stop(&readable_);
  }

 private:
  static void expire(uv_timer_t* timer) { static_cast<Probe*>(timer->data)->fire(); }

  template <class Handler>
  static void on_readable(uv_poll_t* poll, int /*status*/, int /*events*/) {
    if (!(*static_cast<Handler*>(poll->data))()) uv_stop(poll->loop);
  }

  uv_loop_t loop_{};
  uv_poll_t readable_{};
  std::deque<uv_timer_t> timers_;
};

}  // namespace bench::loop
