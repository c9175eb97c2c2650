#include "process/sandbox/workload.hpp"

#include <sched.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <latch>
#include <optional>
#include <stdexcept>
#include <thread>
#include <vector>

#include "process/child.hpp"

namespace belfry::test {
namespace {

void await_readable(int descriptor) {
  fd_set readable;
  FD_ZERO(&readable);
  FD_SET(descriptor, &readable);
  EXPECT_EQ(pselect(descriptor + 1, &readable, nullptr, nullptr, nullptr, nullptr), 1);
}

void take_unusual_settings() {
  constexpr int one_thread = 1;
  constexpr int idle_io_class = 3 << 13;
  const sched_param no_priority{};
  pin_to_one_cpu();
  EXPECT_EQ(sched_setscheduler(0, SCHED_BATCH, &no_priority), 0);
  EXPECT_EQ(setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 1), 0);
  EXPECT_EQ(syscall(SYS_ioprio_set, one_thread, 0, idle_io_class), 0);
}

template <class C>
void add_one_on(Scheduler& timers, std::latch& ran) {
  const auto deadline = C::now() + 2ms;
  timers.run_at(deadline, [&ran, deadline] {
    EXPECT_GE(C::now(), deadline);
    ran.count_down();
  });
}

/// One at a time, so that no clock's alarm stands in for another's, or for a wake-up.
void run_one_on_each_clock(Scheduler& timers, const std::function<void(std::latch&)>& await) {
  timers.run_after(1h, forbidden);
  for (const auto add : {add_one_on<Clock>, add_one_on<WallClock>, add_one_on<BootClock>}) {
    std::latch ran(1);
    add(timers, ran);
    await(ran);
    while (timers.size() > 1) std::this_thread::yield();
  }
}

void trim_a_spike() {
  TimerService timers({.workers = 1});
  std::vector<TimerId> ids(5000);
  for (TimerId& id : ids) id = timers.run_after(1h, forbidden);
  for (const TimerId id : ids) timers.cancel(id);
  timers.trim();
}

}  // namespace

testing::AssertionResult succeeds_in_an_odd_child(const Sink& errors,
                                                  const std::function<void()>& body) {
  return succeeds_in_a_child([&] {
    errors.become_stderr();
    close(STDIN_FILENO);
    const std::jthread thread([&] {
      take_unusual_settings();
      EXPECT_NO_THROW(body());
      leave_child();
    });
  });
}

void run_timers_on_a_service() {
  TimerService timers({.workers = 1});
  run_one_on_each_clock(timers, [](std::latch& ran) { ran.wait(); });
}

void run_timers_on_a_loop() {
  TimerLoop loop;
  run_one_on_each_clock(loop, [&](std::latch& ran) {
    for (; !ran.try_wait(); loop.run_due()) await_readable(loop.fd());
  });
}

void need_each_fence_of_all_threads() {
  std::optional<TimerLoop> loop(std::in_place);
  Timer outlives = loop->make_timer(forbidden);
  loop->run_due();
  loop->post(nothing);
  std::jthread([&] { EXPECT_EQ(loop->run_due(), 1U); }).join();
  loop.reset();
  EXPECT_FALSE(outlives.arm());
}

void use_every_system_call(const Sink& errors) {
  run_timers_on_a_service();
  run_timers_on_a_loop();
  trim_a_spike();
  need_each_fence_of_all_threads();
  await_a_run(shared());

  TimerLoop loop;
  loop.post([] { throw std::runtime_error("from the workload"); });
  loop.run_due();
  await_readable(errors.reader());
}

}  // namespace belfry::test
