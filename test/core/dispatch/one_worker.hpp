#pragma once

#include <thread>

#include "core/timer_queue/timer_thread_fixture.hpp"
#include "dispatch/early_wake.hpp"
#include "dispatch/worker_pool.hpp"
#include "support/waiting.hpp"

namespace belfry::detail {

/// The test is the timer thread, beside one worker that starts out asleep.
class BesideOneWorker : public PlayingTheTimerThread {
 protected:
  BesideOneWorker() {
    test::eventually([this] { return pool.has_idle_worker(); });
  }
  ~BesideOneWorker() override { pool.close(); }

  WorkerPool pool{timers.core()};
  EarlyWake early_wake{timers.core(), timer_queue, &pool};
  std::jthread worker{[this] { pool.work(early_wake); }};
};

}  // namespace belfry::detail
