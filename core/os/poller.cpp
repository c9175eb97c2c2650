#include "os/poller.hpp"

#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <cstdint>
#include <ctime>
#include <span>
#include <utility>

#include "os/stderr.hpp"
#include "os/syscalls.hpp"
#include "time/clocks.hpp"

namespace belfry::detail::os {
namespace {

/// TFD_TIMER_CANCEL_ON_SET, which the headers of older C libraries lack.
constexpr int expire_on_set = 2;

/// A wall timerfd that has expired still reports each setting of the system time. This is no time
/// that anybody asks for, so the next `arm` sets or disarms it, and until then `clear` looks at it.
constexpr Instant expired_but_watching = Instant::min();

constexpr auto bell_tag = static_cast<std::uint32_t>(all_clocks.size());

/// How often to look for a correction of the wall clock, if the kernel does not report one. A
/// correction is of three hours or more, so this adds little to it.
using WallCheckPeriod = std::chrono::duration<std::int64_t, std::ratio<600>>;

constinit FailureLine alarm_refused{"timerfd_settime", "timers are polled for, which costs CPU"};
constinit FailureLine wait_refused{"epoll_wait", "timers are polled for, which costs CPU"};
constinit FailureLine ring_refused{"write to an eventfd", "new timers may be late, or never run"};

int above_standard_streams(int result, const char* call) {
  check(result < 0 ? errno : 0, call);
  if (result > STDERR_FILENO) return result;
  const NoCancellation guard;
  const int moved = fcntl(result, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  const int error = moved < 0 ? errno : 0;
  close(result);
  check(error, "fcntl");
  return moved;
}

// The clock is read once here, as later readings are on hot paths and are not checked.
Descriptor make_timer(clockid_t clock) {
  timespec now{};
  check(clock_gettime(clock, &now) == 0 ? 0 : errno, "clock_gettime");
  return {timerfd_create(clock, TFD_CLOEXEC | TFD_NONBLOCK), "timerfd_create"};
}

// Edge-triggered: epoll_wait alone consumes an event, and nothing has to be read. The eventfd's
// 64-bit count would take longer than a machine lasts to fill.
void watch(const Descriptor& epoll, const Descriptor& source, std::uint32_t tag) {
  epoll_event event{.events = EPOLLIN | EPOLLET, .data = {.u32 = tag}};
  check(epoll_ctl(epoll.get(), EPOLL_CTL_ADD, source.get(), &event) == 0 ? 0 : errno, "epoll_ctl");
}

itimerspec to_setting(Instant time) noexcept {
  if (time >= never) return {};
  const Duration since_epoch = std::max(time.time_since_epoch(), Duration{1});  // zero would disarm
  const auto seconds = std::chrono::floor<std::chrono::seconds>(since_epoch);
  return {.it_interval = {}, .it_value = {seconds.count(), (since_epoch - seconds).count()}};
}

/// ECANCELED is no failure: it reports an earlier setting of the system time, and the timer is set.
bool set_timer(const Descriptor& timer, Instant time, int flags) noexcept {
  const itimerspec setting = to_setting(time);
  return timerfd_settime(timer.get(), TFD_TIMER_ABSTIME | flags, &setting, nullptr) == 0 ||
         errno == ECANCELED;
}

/// A second way to make an event. An eventfd is always writable, so asking for that gives an edge.
bool ask_for_an_edge(const Descriptor& epoll, const Descriptor& event_fd) noexcept {
  epoll_event event{.events = EPOLLIN | EPOLLOUT | EPOLLET, .data = {.u32 = bell_tag}};
  return epoll_ctl(epoll.get(), EPOLL_CTL_MOD, event_fd.get(), &event) == 0;
}

}  // namespace

Descriptor::Descriptor(int result, const char* call) : fd_(above_standard_streams(result, call)) {}

Descriptor::~Descriptor() {
  const NoCancellation guard;
  close(fd_);
}

Poller::Poller()
    : epoll_(epoll_create1(EPOLL_CLOEXEC), "epoll_create1"),
      event_fd_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"),
      timers_{make_timer(CLOCK_MONOTONIC), make_timer(CLOCK_REALTIME), make_timer(CLOCK_BOOTTIME)} {
  watch(epoll_, event_fd_, bell_tag);
  for (const ClockKind clock : all_clocks) {
    watch(epoll_, timers_[clock], static_cast<std::uint32_t>(clock));
  }
}

// The counts are relaxed, as the kernel orders them with the write and the wait.
void Poller::wake() noexcept {
  const NoCancellation guard;
  wakes_begun_.fetch_add(1, std::memory_order_relaxed);
  if (eventfd_write(event_fd_.get(), 1) != 0) {
    const int error = errno;
    if (!ask_for_an_edge(epoll_, event_fd_)) ring_refused.print(error);
  }
  wakes_ended_.fetch_add(1, std::memory_order_relaxed);
}

void Poller::arm(const PerClock<Instant>& times) noexcept {
  set_timerfd(ClockKind::wall, times[ClockKind::wall]);
  set_timerfd(ClockKind::boot, times[ClockKind::boot]);
  Instant steady = times[ClockKind::steady];
  if (!has_cancel_on_set_ && times[ClockKind::wall] != never) {
    const auto period = std::chrono::floor<WallCheckPeriod>(read_system_clock(ClockKind::steady));
    steady = std::min<Instant>(steady, period + WallCheckPeriod{1});
  }
  set_timerfd(ClockKind::steady, steady);
}

// gVisor refuses the flag that reports a setting of the system time.
inline void Poller::set_timerfd(ClockKind clock, Instant time) noexcept {
  if (time == armed_[clock]) return;
  const bool with_flag = clock == ClockKind::wall && time != never && has_cancel_on_set_;
  if (with_flag && set_timer(timers_[clock], time, expire_on_set)) {
    armed_[clock] = time;
  } else if (set_timer(timers_[clock], time, 0)) {
    armed_[clock] = time;
    if (with_flag) has_cancel_on_set_ = false;
  } else if (time != never) {
    alarm_refused.print(errno);
    timerfd_failed_ = true;
    wake();
  }
}

void Poller::wait() noexcept {
  if (std::exchange(timerfd_failed_, false)) nap(polling_period);
  while (!consume(-1)) {
  }
}

// Setting the system time makes a wall timerfd readable, and shows in the clocks. A setting that
// moves them too little to tell would leave the descriptor readable for good, and the host
// spinning. So one call in some thousands gives true whatever the clocks say.
inline bool Poller::may_have_been_set(const PerClock<Instant>& now) noexcept {
  constexpr std::chrono::microseconds reading_error{1};
  constexpr unsigned clears_between_looks = 4096;
  const Duration offset = now[ClockKind::wall] - now[ClockKind::steady];
  const Duration change = offset - std::exchange(wall_offset_, offset);
  ++clears_;
  return std::chrono::abs(change) > reading_error || clears_ % clears_between_looks == 0;
}

void Poller::clear(const PerClock<Instant>& now) noexcept {
  bool may_have_expired = armed_[ClockKind::wall] != never && may_have_been_set(now);
  for (const ClockKind clock : all_clocks) may_have_expired |= armed_[clock] <= now[clock];
  if (!may_have_expired && wakes_begun_.load(std::memory_order_relaxed) == wakes_cleared_) return;
  wakes_cleared_ = wakes_ended_.load(std::memory_order_relaxed);
  consume(0);
}

// Returns false if a signal, or SIGSTOP and SIGCONT, interrupted the wait.
bool Poller::consume(int timeout_ms) noexcept {
  const NoCancellation guard;
  std::array<epoll_event, bell_tag + 1> events{};
  const int count = epoll_wait(fd(), events.data(), static_cast<int>(events.size()), timeout_ms);
  if (count < 0) {
    if (errno == EINTR) return false;
    wait_refused.print(errno);
    if (timeout_ms != 0) nap(polling_period);
    return true;
  }
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(count))) {
    if (event.data.u32 == bell_tag) continue;
    const auto clock = static_cast<ClockKind>(event.data.u32);
    armed_[clock] = clock == ClockKind::wall ? expired_but_watching : never;
  }
  return true;
}

}  // namespace belfry::detail::os
