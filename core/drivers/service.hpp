#pragma once

#include <atomic>
#include <belfry/options.hpp>
#include <belfry/policy.hpp>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "dispatch/worker_pool.hpp"
#include "drivers/timer_thread.hpp"
#include "engine/engine.hpp"
#include "os/thread.hpp"

namespace belfry::detail {

/// A TimerService's threads. Each of them keeps this alive, so they can finish by themselves when a
/// callback destroys the service.
class Service : public std::enable_shared_from_this<Service> {
 public:
  Service(std::shared_ptr<Engine> engine, Options options);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  /// If a thread cannot start, the others are gone before this throws.
  void start();

  /// Joins the threads, unless it is called from inside the scheduler.
  void stop(Stop mode) noexcept;

  /// Lets go of the threads that no stop has joined, when no later one will.
  void detach() noexcept;

 private:
  std::unique_ptr<Dispatcher> make_dispatcher();
  void spawn(const std::string& role, void (Service::*body)());
  void greet(const std::string& name) noexcept;
  void consider_spinning() noexcept;
  void keep_time();
  void work() { pool_->work(); }

  std::shared_ptr<Engine> engine_;
  Options options_;
  WorkerPool* pool_ = nullptr;
  std::unique_ptr<Dispatcher> dispatcher_;
  TimerThread timer_thread_;
  std::atomic<int> last_seen_cpu_{-1};
  std::mutex threads_mutex_;
  std::vector<os::Thread> threads_;
};

}  // namespace belfry::detail
