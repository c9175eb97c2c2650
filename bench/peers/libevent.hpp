#pragma once

#include <event2/event.h>
#include <event2/event_struct.h>
#include <event2/thread.h>

#include <algorithm>
#include <memory>
#include <thread>

#include "probe.hpp"

namespace bench {

/// One thread runs a locked event_base with precise timers. Events are reused, and a delay that
/// many share is a "common timeout", which libevent keeps in a queue in place of its heap.
class Libevent {
 public:
  static constexpr const char* name = "libevent";
  static constexpr bool timer_is_only_an_id = false;

  struct Timer {
    Timer(Libevent& peer, Probe& target) : probe(&target) {
      event_assign(&item, peer.base_.get(), -1, 0, call, probe);
    }
    Timer(const Timer&) = delete;
    Timer& operator=(const Timer&) = delete;
    ~Timer() { event_del(&item); }

    Probe* probe;
    event item{};
  };

  enum class Priorities { one, two };
  enum class Timing { precise, coarse };

  explicit Libevent(Priorities priorities = Priorities::one, Timing timing = Timing::precise)
      : base_(make_base(priorities, timing), event_base_free) {}
  ~Libevent() { stop(); }

  void start(Timer& timer, Duration delay) {
    const timeval timeout = delay == common_delay_ ? common_ : to_timeval(delay);
    event_add(&timer.item, &timeout);
  }
  void start_at(Timer& timer, Clock::time_point when) {
    const Duration delay = std::max(when - Clock::now(), Duration::zero());
    event_base_update_cache_time(base_.get());
    start(timer, delay);
  }
  void start_critical(Timer& timer, Clock::time_point when) {
    event_priority_set(&timer.item, 0);
    start_at(timer, when);
  }
  void repeat(Timer& timer, Duration period) {
    event_assign(&timer.item, base_.get(), -1, EV_PERSIST, call, timer.probe);
    start(timer, period);
  }
  void cancel(Timer& timer) { event_del_noblock(&timer.item); }
  void cancel_and_wait(Timer& timer) { event_del_block(&timer.item); }
  void postpone(Timer& timer, Duration delay) { start(timer, delay); }
  void post(Probe& probe) { event_base_once(base_.get(), -1, EV_TIMEOUT, call, &probe, nullptr); }
  void post_low(Probe& probe) { post(probe); }
  void expect(Duration delay) {
    const timeval timeout = to_timeval(common_delay_ = delay);
    common_ = *event_base_init_common_timeout(base_.get(), &timeout);
  }
  void stop() {
    if (!thread_.joinable()) return;
    event_base_loopexit(base_.get(), nullptr);
    thread_.join();
  }

 private:
  static void call(evutil_socket_t /*fd*/, short /*what*/, void* probe) {
    static_cast<Probe*>(probe)->fire();
  }

  static timeval to_timeval(Duration delay) {
    const auto micros = std::chrono::ceil<std::chrono::microseconds>(delay).count();
    return {micros / 1'000'000, micros % 1'000'000};
  }

  static event_base* make_base(Priorities priorities, Timing timing) {
    evthread_use_pthreads();
    const std::unique_ptr<event_config, decltype(&event_config_free)> config(event_config_new(),
                                                                             event_config_free);
    if (timing == Timing::precise) {
      event_config_set_flag(config.get(), EVENT_BASE_FLAG_PRECISE_TIMER);
    }
    if (priorities == Priorities::one) return event_base_new_with_config(config.get());
    event_config_set_max_dispatch_interval(config.get(), nullptr, 64, 1);
    event_base* base = event_base_new_with_config(config.get());
    event_base_priority_init(base, 2);
    return base;
  }

  std::unique_ptr<event_base, decltype(&event_base_free)> base_;
  Duration common_delay_ = Duration::min();
  timeval common_{};
  std::thread thread_{[this] { event_base_loop(base_.get(), EVLOOP_NO_EXIT_ON_EMPTY); }};
};

/// Events have the lower of two priorities, and it looks for the higher after each 64 of them.
struct LibeventWithPriorities : Libevent {
  LibeventWithPriorities() : Libevent(Priorities::two) {}
};

/// By default libevent reads a coarse clock and sleeps for whole milliseconds, so timers that lie
/// close together share a wake-up. A delay may then count from some milliseconds before the call.
struct LibeventCoarse : Libevent {
  static constexpr const char* name = "libevent_coarse";
  LibeventCoarse() : Libevent(Priorities::one, Timing::coarse) {}
};

}  // namespace bench
