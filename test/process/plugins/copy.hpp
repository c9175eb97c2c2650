#pragma once

#include <belfry/belfry.hpp>
#include <cstddef>
#include <functional>
#include <memory>

namespace belfry::test {

/// Calls into one copy of the library: the one that copy.cpp was linked with.
struct Copy {
  using Callback = std::function<void()>;

  std::unique_ptr<TimerService> (*make_service)();
  std::unique_ptr<TimerLoop> (*make_loop)();
  Scheduler& (*shared)();
  void (*stop)(TimerService&);
  bool (*stopped)(Scheduler&);
  std::size_t (*run_due)(TimerLoop&);

  TimerId (*run_after)(Scheduler&, Duration, Callback);
  bool (*reset)(Scheduler&, TimerId, Duration);
  CancelResult (*cancel)(Scheduler&, TimerId);
  CancelResult (*cancel_and_wait)(Scheduler&, TimerId);

  TimerId (*post_directly)(Scheduler&, Callback);

  Timer (*make_timer)(Scheduler&, Callback);
  bool (*arm)(Timer&, Duration);
  CancelResult (*disarm_and_wait)(Timer&);
  void (*destroy)(Timer&);

  TimerGroup (*make_group)(Scheduler&);
  TimerId (*run_in)(Scheduler&, TimerGroup&, Duration, Callback);
  std::size_t (*close_and_wait)(TimerGroup&);
};

extern "C" const Copy* copy_of_belfry();

}  // namespace belfry::test
