#include "support/drivers.hpp"

#include <atomic>
#include <thread>
#include <utility>

#include "support/proc.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

Options with_one_worker(Options options) {
  options.workers = 1;
  return options;
}

}  // namespace

void Driver::run_until(const std::function<bool()>& condition) {
  while (!condition()) step();
}

void Driver::run_for(Duration duration) { run_once_after(duration, nothing); }

void Driver::run_all() {
  run_until([this] { return timers().size() == 0; });
  run_for(0s);
}

void Driver::as_callback(const std::function<void()>& body) { run_once_after(0s, body); }

void Driver::be_slow(Duration duration) { let_time_pass(duration); }

void Driver::run_once_after(Duration delay, const std::function<void()>& body) {
  std::atomic<bool> begun{false};
  const TimerId id = timers().run_after(delay, [&] {
    begun = true;
    body();
  });
  run_until([&] { return begun.load(); });
  timers().cancel_and_wait(id);
}

ServiceDriver::ServiceDriver(Options options)
    : Driver(std::make_unique<TimerService>(with_one_worker(std::move(options)))) {}

void ServiceDriver::step() { std::this_thread::yield(); }

LoopDriver::LoopDriver(Options options) : Driver(std::make_unique<TimerLoop>(std::move(options))) {}

void LoopDriver::step() {
  auto& loop = static_cast<TimerLoop&>(timers());
  if (is_readable(loop.fd(), 1)) loop.run_due();
}

VirtualDriver::VirtualDriver(Options options)
    : Driver(std::make_unique<VirtualTimers>(std::move(options))) {}

void VirtualDriver::be_slow(Duration duration) {
  static_cast<VirtualTimers&>(timers()).stall(duration);
}

void VirtualDriver::step() { static_cast<VirtualTimers&>(timers()).advance(100us); }

}  // namespace belfry::test
