#pragma once

// Runs a test on each of the three drivers. The driver is a value, so the test compiles only once.

#include <functional>
#include <memory>
#include <mutex>
#include <ostream>
#include <thread>
#include <utility>
#include <vector>

#include "support/captures.hpp"
#include "support/drivers.hpp"
#include "support/service.hpp"

namespace belfry::test {

struct DriverKind {
  const char* name;
  std::unique_ptr<Driver> (*make)(Options);
};

inline std::ostream& operator<<(std::ostream& out, DriverKind kind) { return out << kind.name; }

std::vector<DriverKind> driver_kinds();

/// The fixture that runs a case on each driver. It starts none itself, so that a test can choose
/// when and in which process its scheduler lives. TEST_P(EveryDriver, ...) works in any file.
class EveryDriver : public testing::TestWithParam<DriverKind> {
 protected:
  static std::unique_ptr<Driver> make_driver(Options options = {}) {
    return GetParam().make(std::move(options));
  }
};

/// Adds a driver that is already started, and the counts and gates that most tests need.
class OnEachDriver : public EveryDriver {
 protected:
  OnEachDriver() { restart({}); }
  void TearDown() override;

  /// Replaces the driver with one that has these options.
  void restart(Options options);

  [[nodiscard]] Scheduler& timers() const { return driver->timers(); }

  /// A callback that counts in `runs`, and its destruction in `deaths`.
  auto counted() {
    return [this, mortal = Mortal(deaths)] { ++runs; };
  }

  /// The same, but each run then waits at `gate`.
  auto gated() {
    return [this, mortal = Mortal(deaths)] {
      ++runs;
      gate.pass();
    };
  }

  /// Lets timers run until `runs` has reached `count`, and those runs have ended.
  void await_runs(int count);

  /// Lets timers run until `strand` has a task, and takes it.
  Task next_task();

  /// Lets timers run on another thread, and returns when something is held at `gate`.
  void run_into_gate();

  /// Opens `gate`, and takes the driver back from that thread.
  void open_gate();

  /// Whether `call` blocks until the gate opens, which it then has.
  [[nodiscard]] bool waits_for_gate(const std::function<void()>& call);

  /// The messages that on_error has got since the last call. None may be left when a test ends.
  Strings take_errors();

  Count runs = 0;
  Count deaths = 0;
  Gate gate;
  Inbox strand;
  std::unique_ptr<Driver> driver;

 private:
  std::mutex errors_mutex_;
  Strings errors_;
  std::jthread driving_;
};

}  // namespace belfry::test

/// Makes `Suite` a name for TEST_P.
#define BELFRY_ON_EACH_DRIVER(Suite)                                     \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::ValuesIn(driver_kinds()), \
                           testing::PrintToStringParamName())
