#include "step_counts/meter.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include <array>
#include <atomic>
#include <chrono>
#include <utility>

#include "seam/step.hpp"

namespace work {
namespace {

using belfry::Duration;

struct Clock {
  std::atomic<Duration> start{std::chrono::hours{10'000}};
  std::atomic<int> timerfd{-1};
  std::atomic<Duration> wakeup_time{Duration::zero()};
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): constinit runs no code
constinit std::array<Clock, CLOCK_BOOTTIME + 1> clocks;
std::atomic<Steps> total{0};
thread_local bool counting = false;
thread_local Calls calls;
thread_local std::function<bool()> sleep_action;

Clock& clock_of(clockid_t id) { return clocks.at(static_cast<std::size_t>(id)); }
Duration now(clockid_t id) { return clock_of(id).start.load() + Duration{total}; }

Duration count_cycles() noexcept { return now(CLOCK_MONOTONIC); }
[[gnu::constructor]] void simulate_cycle_counter() { stress::simulated_cycles = count_cycles; }

}  // namespace

void count_steps(bool on) { counting = on; }
Steps steps_so_far() { return total; }

Steps steps_of(const std::function<void()>& action) {
  const Steps before = total;
  count_steps(true);
  action();
  count_steps(false);
  return total - before;
}

Calls calls_of(const std::function<void()>& action) {
  calls = {};
  action();
  return calls;
}

void jump(clockid_t clock, Duration time) {
  clock_of(clock).start = clock_of(clock).start.load() + time;
}

std::optional<Duration> time_to_wakeup(clockid_t clock) {
  const Duration wakeup_time = clock_of(clock).wakeup_time;
  return wakeup_time == Duration::zero() ? std::nullopt : std::optional(wakeup_time - now(clock));
}

void in_place_of_sleep(std::function<bool()> action) { sleep_action = std::move(action); }

// ---- The linker sends the library's system calls here ----

int real_timerfd_create(clockid_t id, int flags) asm("__real_timerfd_create");
int real_epoll_wait(int fd, epoll_event* events, int most, int timeout) asm("__real_epoll_wait");
int real_eventfd_write(int fd, eventfd_t value) asm("__real_eventfd_write");
int write_eventfd(int fd, eventfd_t value) asm("__wrap_eventfd_write");
int read_clock(clockid_t id, timespec* time) asm("__wrap_clock_gettime");
int create_timerfd(clockid_t id, int flags) asm("__wrap_timerfd_create");
int set_timerfd(int fd, int flags, const itimerspec* to,
                itimerspec* old) asm("__wrap_timerfd_settime");
int await_events(int fd, epoll_event* events, int most, int timeout) asm("__wrap_epoll_wait");

int write_eventfd(int fd, eventfd_t value) {
  ++calls.system_calls;
  return real_eventfd_write(fd, value);
}

int read_clock(clockid_t id, timespec* time) {
  if (id == CLOCK_REALTIME_COARSE) {  // which is too cheap to count
    id = CLOCK_REALTIME;
  } else {
    ++calls.clock_reads;
  }
  *time = {now(id).count() / std::nano::den, now(id).count() % std::nano::den};
  return 0;
}

int create_timerfd(clockid_t id, int flags) {
  clock_of(id).wakeup_time = Duration::zero();
  return clock_of(id).timerfd = real_timerfd_create(id, flags);
}

int set_timerfd(int fd, int /*flags*/, const itimerspec* to, itimerspec* /*old*/) {
  ++calls.system_calls;
  for (Clock& clock : clocks) {
    if (clock.timerfd != fd) continue;
    clock.wakeup_time = std::chrono::seconds{to->it_value.tv_sec} + Duration{to->it_value.tv_nsec};
  }
  return 0;
}

int await_events(int fd, epoll_event* events, int most, int timeout) {
  ++calls.system_calls;
  if (!sleep_action) return real_epoll_wait(fd, events, most, timeout);
  count_steps(false);
  count_steps(sleep_action());
  if (!counting) sleep_action = nullptr;
  return 0;
}

}  // namespace work

void stress::between_steps() noexcept {
  using work::total;
  if (!work::counting) return;
  total.store(total.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
}
