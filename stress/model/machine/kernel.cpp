#include "machine/kernel.hpp"

#include <algorithm>
#include <cstdint>
#include <ctime>

#include "machine/checker.hpp"
#include "os/poller.hpp"

namespace model {
namespace {

using belfry::Duration;
using belfry::detail::all_clocks;
using belfry::detail::ClockKind;
using belfry::detail::Instant;
using belfry::detail::never;
using belfry::detail::on_all_clocks;
using belfry::detail::PerClock;

/// A case has one scheduler, and so one poller.
struct Kernel {
  [[nodiscard]] Instant now(ClockKind clock) const { return start[clock] + elapsed; }

  [[nodiscard]] Duration time_to_wakeup() const {
    Duration least = Duration::max();
    for (const ClockKind clock : all_clocks)
      least = std::min(least, wakeup_times[clock] - now(clock));
    return least;
  }
  [[nodiscard]] bool readable() const { return woken || time_to_wakeup() <= Duration::zero(); }

  std::uint64_t execution = 0;
  PerClock<Instant> start = on_all_clocks(Instant{std::chrono::hours{1000}});
  Duration elapsed{};
  PerClock<Instant> wakeup_times = on_all_clocks(never);
  bool woken = false;
  bool watches_wall = false;  // its timerfd's last setting was a time, expired since or not
  Duration drift{};
  bool naps_take_time = false;
};

Kernel& kernel() {
  static Kernel state;
  if (state.execution != execution()) state = {.execution = execution()};
  return state;
}

void wake_if_readable() {
  if (kernel().readable()) unpark(&kernel(), 1);
}

}  // namespace

Duration elapsed() { return kernel().elapsed; }

void pass(Duration time) {
  kernel().elapsed += time;
  wake_if_readable();
}

void drift(Duration time) { kernel().drift = time; }

void nap(Duration length) {
  if (kernel().naps_take_time) pass(length);
}

void let_naps_take_time() { kernel().naps_take_time = true; }

void step_wall_clock(Duration step) {
  kernel().start[ClockKind::wall] += step;
  if (kernel().watches_wall) {
    kernel().woken = true;
    kernel().wakeup_times[ClockKind::wall] = never;
  }
  unpark(&kernel(), 1);
}

void wait_until_readable() {
  step();
  while (!kernel().readable()) {
    if (!park(&kernel(), kernel().time_to_wakeup() < longest_jump)) pass(kernel().time_to_wakeup());
  }
}

/// The linker sends the library's calls of clock_gettime here.
int read_clock(clockid_t id, timespec* time) asm("__wrap_clock_gettime");
int read_clock(clockid_t id, timespec* time) {
  if (kernel().drift != Duration::zero()) {
    step();
    pass(kernel().drift * choose(2));
  }
  const ClockKind clock =
      id == CLOCK_REALTIME || id == CLOCK_REALTIME_COARSE ? ClockKind::wall : ClockKind::steady;
  const Duration::rep now = kernel().now(clock).time_since_epoch().count();
  *time = {now / std::nano::den, now % std::nano::den};
  return 0;
}

}  // namespace model

namespace belfry::detail::os {

Descriptor::Descriptor(int result, const char* /*call*/) : fd_(result) {}
Descriptor::~Descriptor() { fd_ = -1; }

Poller::Poller()
    : epoll_(-1, ""),
      event_fd_(-1, ""),
      timers_{Descriptor(-1, ""), Descriptor(-1, ""), Descriptor(-1, "")} {}

void Poller::wake() noexcept {
  model::step();
  model::kernel().woken = true;
  model::wake_if_readable();
}

void Poller::arm(const PerClock<Instant>& times) noexcept {
  model::step();
  model::Kernel& kernel = model::kernel();
  kernel.watches_wall = times[ClockKind::wall] != never;
  kernel.wakeup_times = times;
}

void Poller::wait() noexcept {
  model::wait_until_readable();
  clear(on_all_clocks(never));
}

void Poller::clear(const PerClock<Instant>& /*now*/) noexcept {
  model::step();
  model::Kernel& kernel = model::kernel();
  kernel.woken = false;
  for (const ClockKind clock : all_clocks) {
    if (kernel.wakeup_times[clock] <= kernel.now(clock)) kernel.wakeup_times[clock] = never;
  }
}

}  // namespace belfry::detail::os
