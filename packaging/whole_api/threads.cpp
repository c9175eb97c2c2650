// The drivers that use real threads, clocks and descriptors.
#include <poll.h>

#include <atomic>
#include <future>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "checks.hpp"

namespace whole_api {
namespace {

/// Something that happens once. Copies share it, so a callback may set it after its waiter has
/// gone.
class Event {
 public:
  void set() const { promise_->set_value(); }
  void wait() const { future_.wait(); }

 private:
  std::shared_ptr<std::promise<void>> promise_ = std::make_shared<std::promise<void>>();
  std::shared_future<void> future_ = promise_->get_future();
};

template <class C>
void the_shared_service_is_not_early() {
  const Event ran;
  const auto deadline = C::now() + 2ms;
  belfry::shared().run_at(deadline, [ran] { ran.set(); });
  ran.wait();
  expect(C::now() >= deadline);
}

// A coarse delay may count from the processor's cycle counter, which differs between machines.
void a_coarse_timer_is_not_early() {
  const belfry::Schedule coarse = belfry::shared().after(2ms).coarse(1ms);
  for (int round = 0; round < 20; ++round) {
    const Event ran;
    belfry::shared().cancel(coarse.run([] {}));
    const auto start = belfry::Clock::now();
    coarse.run([ran, start] {
      expect(belfry::Clock::now() - start >= 2ms);
      ran.set();
    });
    ran.wait();
  }
}

void a_calendar_runs_and_its_handle_outlives_the_service() {
  const Event ran_twice;
  belfry::Timer job;
  {
    belfry::TimerService service({.workers = 1});
    const auto next = [](belfry::WallTime after) { return std::optional(after + 2ms); };
    job = service.calendar(next).make_timer([ran_twice](belfry::Tick& tick) {
      if (tick.count() == 2) ran_twice.set();
    });
    expect(job.arm());
    ran_twice.wait();
    service.trim();
  }
  expect(!job.arm());
}

void each_timer_runs_or_is_cancelled() {
  constexpr int producers = 4;
  constexpr int adds = 2000;
  std::atomic<int> ended = 0;
  belfry::TimerService service({.workers = belfry::default_workers(), .huge_pages = true});
  const auto produce = [&] {
    for (int i = 0; i < adds; ++i) {
      const belfry::TimerId id = service.post([&] { ++ended; });
      if (i % 2 == 0 && service.cancel(id) == CancelResult::cancelled) ++ended;
    }
  };
  std::vector<std::jthread> threads(producers);
  for (std::jthread& thread : threads) thread = std::jthread(produce);
  threads.clear();
  service.stop(belfry::Stop::run_due);
  expect(ended == producers * adds && service.stopped());
}

void a_stop_request_races_a_cancel() {
  belfry::TimerService service({.workers = 0, .wake_early = false});
  for (int round = 0; round < 20; ++round) {
    std::stop_source source;
    std::vector<belfry::TimerId> ids(500);
    for (belfry::TimerId& id : ids) id = service.after(1h).stop_on(source.get_token()).run([] {});
    const std::jthread stopper([&] { source.request_stop(); });
    for (const belfry::TimerId id : ids) service.cancel_and_wait(id);
    expect(service.size() == 0);
  }
}

void a_stuck_callback_shows_and_outlasts_stop_for() {
  const Event began;
  const Event released;
  std::atomic<int> named = 0;
  const auto on_start = [&](std::string_view name) { named += name.starts_with("stuck-"); };
  belfry::TimerService service({.workers = 1, .on_thread_start = on_start, .name = "stuck"});
  service.post([began, released] {
    began.set();
    released.wait();
  });
  began.wait();
  service.post([] {});
  while (service.stats().oldest_due == 0s) std::this_thread::yield();
  expect(service.stats().oldest_run > 0s && !service.stop_for(1ms));
  released.set();
  service.stop();
  expect(named == 2);
}

void a_service_hands_runs_to_its_executor() {
  std::promise<belfry::Task> handed;
  belfry::TimerService service({.executor = [&](belfry::Task task) { handed.set_value(task); }});
  bool ran = false;
  service.post([&] { ran = true; });
  handed.get_future().get()();
  expect(ran);
}

void a_loop_is_driven_by_its_descriptor() {
  belfry::TimerLoop loop;
  expect(!loop.next_due() && loop.timeout_ms() == -1);
  loop.run_after(1ms, [] {});
  pollfd readable{.fd = loop.fd(), .events = POLLIN, .revents = 0};
  while (loop.run_due() == 0) expect(poll(&readable, 1, -1) == 1);
  loop.post([] {});
  std::vector<belfry::Task> due;
  expect(loop.take_due(due) == 1);
  due.front()();
  expect(loop.stats().runs == 2);
}

}  // namespace

void check_threads() {
  the_shared_service_is_not_early<belfry::Clock>();
  the_shared_service_is_not_early<belfry::BootClock>();
  the_shared_service_is_not_early<std::chrono::system_clock>();
  a_coarse_timer_is_not_early();
  a_calendar_runs_and_its_handle_outlives_the_service();
  each_timer_runs_or_is_cancelled();
  a_stop_request_races_a_cancel();
  a_stuck_callback_shows_and_outlasts_stop_for();
  a_service_hands_runs_to_its_executor();
  a_loop_is_driven_by_its_descriptor();
}

}  // namespace whole_api
