#pragma once

#include <belfry/scheduler.hpp>
#include <belfry/timer_loop.hpp>
#include <belfry/timer_service.hpp>
#include <cstddef>
#include <list>
#include <memory>
#include <vector>

#include "cases/search.hpp"
#include "dispatch/worker_pool.hpp"
#include "drivers/timer_thread.hpp"
#include "operations/stop.hpp"

namespace model {

inline belfry::Options options(unsigned workers = 0) { return {.workers = workers, .seed = 1}; }

/// The one run that is due, dispatched and not yet started.
inline belfry::Task take_one(belfry::TimerLoop& loop) {
  std::vector<belfry::Task> due;
  require(loop.take_due(due) == 1, "one timer is due");
  return due.front();
}

/// Plays a host that polls the loop's descriptor, until a timer has run.
inline void serve_one(belfry::TimerLoop& loop) {
  while (loop.run_due() == 0) wait_until_readable();
}

/// A scheduler that nothing drives, for races among its callers alone.
class Undriven : public belfry::Scheduler {
 public:
  Undriven() : Scheduler(options(), belfry::detail::TimeSource::real) {}
  ~Undriven() override { stop(); }

  void stop(belfry::Stop mode = belfry::Stop::cancel_pending) {
    if (stopped()) return;
    belfry::detail::stop(*engine(), mode);
    belfry::detail::wait_for_all(*engine());
  }
  bool stop_for(belfry::Duration limit) {
    const auto end = engine()->clocks.now(belfry::detail::ClockKind::steady) + limit;
    belfry::detail::stop(*engine(), belfry::Stop::cancel_pending);
    return belfry::detail::wait_for_all(*engine(), end);
  }
};

/// TimerService's timer thread and pool, on the checker's threads, and with queues that a few
/// timers fill.
class Service : public Undriven {
 public:
  static constexpr std::size_t queue_capacity = 2;
  enum class Waking { on_time, early, polling };

  explicit Service(unsigned workers = 1, Waking waking = Waking::on_time)
      : pool_(*engine(), queue_capacity),
        timer_thread_(std::make_shared<belfry::detail::TimerThread>(
            *engine(), workers == 0 ? nullptr : &pool_)) {
    engine()->driver = timer_thread_;
    if (waking == Waking::early) timer_thread_->early_wake().allow();
    if (waking == Waking::polling) {
      timer_thread_->allow_spinning();
      pool_.polling().begin_trial();
    }
    threads_.emplace_back([this] {
      timer_thread_->run();
      pool_.close();
    });
    for (unsigned i = 0; i < workers; ++i)
      threads_.emplace_back([this] { pool_.work(timer_thread_->early_wake()); });
  }
  ~Service() override { stop(); }

 private:
  belfry::detail::WorkerPool pool_;
  std::shared_ptr<belfry::detail::TimerThread> timer_thread_;
  std::list<Caller> threads_;
};

}  // namespace model
