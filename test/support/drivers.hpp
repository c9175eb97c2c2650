#pragma once

// One way to make time pass on each of the three drivers. Each
// runs one callback at a time, so the order of runs is the order of their starts.

#include <functional>
#include <memory>
#include <utility>

#include "support/testing.hpp"

namespace belfry::test {

class Driver {
 public:
  virtual ~Driver() = default;

  [[nodiscard]] Scheduler& timers() const { return *timers_; }
  void destroy() { timers_.reset(); }

  /// Lets timers run until `condition` holds. A service's callbacks may run beside it.
  void run_until(const std::function<bool()>& condition);

  /// Lets what is due within `duration` run. Those runs have then ended, and are visible.
  void run_for(Duration duration);

  /// Lets timers run until all have ended. Their runs are then visible.
  void run_all();

  /// Runs `body` as a callback, so no other timer starts meanwhile.
  void as_callback(const std::function<void()>& body);

  /// From a callback: takes at least this long.
  virtual void be_slow(Duration duration);

 protected:
  explicit Driver(std::unique_ptr<Scheduler> timers) : timers_(std::move(timers)) {}

 private:
  virtual void step() = 0;
  void run_once_after(Duration delay, const std::function<void()>& body);

  std::unique_ptr<Scheduler> timers_;
};

class ServiceDriver : public Driver {
 public:
  static constexpr const char* name = "TimerService";
  explicit ServiceDriver(Options options = {});
  ~ServiceDriver() override { destroy(); }  // while its callbacks can still call this driver

 private:
  void step() override;
};

/// Calls run_due only when the descriptor says so.
class LoopDriver : public Driver {
 public:
  static constexpr const char* name = "TimerLoop";
  explicit LoopDriver(Options options = {});

 private:
  void step() override;
};

class VirtualDriver : public Driver {
 public:
  static constexpr const char* name = "VirtualTimers";
  explicit VirtualDriver(Options options = {});
  void be_slow(Duration duration) override;

 private:
  void step() override;
};

}  // namespace belfry::test
