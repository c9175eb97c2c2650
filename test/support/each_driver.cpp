#include "support/each_driver.hpp"

#include <exception>
#include <utility>

namespace belfry::test {
namespace {

template <class T>
DriverKind kind_of_driver() {
  return {T::name, [](Options options) -> std::unique_ptr<Driver> {
            return std::make_unique<T>(std::move(options));
          }};
}

}  // namespace

std::vector<DriverKind> driver_kinds() {
  return {kind_of_driver<ServiceDriver>(), kind_of_driver<LoopDriver>(),
          kind_of_driver<VirtualDriver>()};
}

BELFRY_ON_EACH_DRIVER(EveryDriver);
// Every test program links this file, and some have no test in this suite.
GTEST_ALLOW_UNINSTANTIATED_PARAMETERIZED_TEST(EveryDriver);

void OnEachDriver::TearDown() {
  driver.reset();
  EXPECT_EQ(take_errors(), Strings{});
}

void OnEachDriver::restart(Options options) {
  options.on_error = [this](TimerId /*id*/, std::exception_ptr error) {
    const std::lock_guard lock(errors_mutex_);
    errors_.push_back(message_of(error));
  };
  driver = make_driver(std::move(options));
}

void OnEachDriver::await_runs(int count) {
  driver->run_until([&] { return runs >= count; });
  driver->run_for(0s);
}

Task OnEachDriver::next_task() {
  driver->run_until([this] { return !strand.empty(); });
  return strand.take();
}

void OnEachDriver::run_into_gate() {
  driving_ = std::jthread([this] { driver->run_until([this] { return gate.visited(); }); });
  gate.await_arrival();
}

void OnEachDriver::open_gate() {
  gate.open();
  driving_ = {};
}

bool OnEachDriver::waits_for_gate(const std::function<void()>& call) {
  const BlockingCall waiter(call);
  const bool blocked = waiter.blocks();
  open_gate();
  return blocked;
}

Strings OnEachDriver::take_errors() {
  const std::lock_guard lock(errors_mutex_);
  return std::exchange(errors_, {});
}

}  // namespace belfry::test
