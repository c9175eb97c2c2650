#include "os/poller.hpp"

#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <span>

#include "os/calls.hpp"

namespace belfry::detail::os {
namespace {

/// TFD_TIMER_CANCEL_ON_SET, which the headers of older C libraries lack.
constexpr int expire_on_set = 2;

/// A wall timerfd that has expired still reports each setting of the system time. This is no time
/// that anybody asks for, so the next `arm` sets or disarms it, and until then `clear` looks at it.
constexpr Instant expired_but_watching = Instant::min();

constexpr auto bell_tag = static_cast<std::uint32_t>(all_clocks.size());

Descriptor make_timer(clockid_t clock) {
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

}  // namespace

Descriptor::Descriptor(int result, const char* call) : fd_(result) {
  check(result < 0 ? errno : 0, call);
}

Descriptor::~Descriptor() {
  const NoCancellation guard;
  close(fd_);
}

Poller::Poller()
    : epoll_(epoll_create1(EPOLL_CLOEXEC), "epoll_create1"),
      bell_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "eventfd"),
      timers_{make_timer(CLOCK_MONOTONIC), make_timer(CLOCK_REALTIME), make_timer(CLOCK_BOOTTIME)} {
  watch(epoll_, bell_, bell_tag);
  for (const ClockKind clock : all_clocks) {
    watch(epoll_, timers_[clock], static_cast<std::uint32_t>(clock));
  }
}

// The counts are relaxed, as the kernel orders them with the write and the wait.
void Poller::ring() noexcept {
  const NoCancellation guard;
  rings_begun_.fetch_add(1, std::memory_order_relaxed);
  while (eventfd_write(bell_.get(), 1) != 0 && errno == EINTR) {
  }
  rings_ended_.fetch_add(1, std::memory_order_relaxed);
}

void Poller::arm(const PerClock<Instant>& times) noexcept {
  for (const ClockKind clock : all_clocks) {
    if (times[clock] == armed_[clock]) continue;
    const itimerspec setting = to_setting(times[clock]);
    const int on_set = clock == ClockKind::wall && times[clock] != never ? expire_on_set : 0;
    timerfd_settime(timers_[clock].get(), TFD_TIMER_ABSTIME | on_set, &setting, nullptr);
    armed_[clock] = times[clock];
  }
}

void Poller::wait() noexcept {
  while (!consume(-1)) {
  }
}

void Poller::clear(Instant now) noexcept {
  const bool may_have_expired = armed_[ClockKind::steady] <= now ||
                                armed_[ClockKind::wall] != never ||
                                armed_[ClockKind::boot] != never;
  if (!may_have_expired && rings_begun_.load(std::memory_order_relaxed) == rings_cleared_) return;
  rings_cleared_ = rings_ended_.load(std::memory_order_relaxed);
  consume(0);
}

// False if a signal, or SIGSTOP and SIGCONT, interrupted the wait.
bool Poller::consume(int timeout_ms) noexcept {
  const NoCancellation guard;
  std::array<epoll_event, bell_tag + 1> events{};
  const int count = epoll_wait(fd(), events.data(), static_cast<int>(events.size()), timeout_ms);
  if (count < 0) return errno != EINTR;
  for (const epoll_event& event : std::span(events).first(static_cast<std::size_t>(count))) {
    if (event.data.u32 == bell_tag) continue;
    const auto clock = static_cast<ClockKind>(event.data.u32);
    armed_[clock] = clock == ClockKind::wall ? expired_but_watching : never;
  }
  return true;
}

}  // namespace belfry::detail::os
