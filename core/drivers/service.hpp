#pragma once

#include <atomic>
#include <belfry/detail/engine_ref.hpp>
#include <belfry/options.hpp>
#include <belfry/policy.hpp>
#include <cstdint>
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
  Service(Engine& engine, Options options);
  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  ~Service();

  /// If a thread cannot start, the others are gone before this throws.
  void start(os::Inherit inherit);

  /// Stops the scheduler and joins the threads, unless the steady clock reaches `limit` first, or
  /// the caller is inside the scheduler. Returns false if timers are left then.
  bool stop(Stop mode, Instant limit = never) noexcept;

  /// Lets go of the threads that no stop has joined, when no later one will.
  void detach() noexcept;

 private:
  void spawn(const std::string& role, void (Service::*body)(), os::Inherit inherit);
  [[nodiscard]] bool await_threads(Instant limit) noexcept;
  void call_start_hook(const std::string& name) noexcept;
  void consider_spinning() noexcept;
  void run_timer_thread();
  void work() { pool_->work(timer_thread_.early_wake()); }

  const EngineRef engine_;
  Options options_;
  std::unique_ptr<WorkerPool> pool_;
  TimerThread timer_thread_;
  std::atomic<int> last_seen_cpu_{-1};
  std::atomic<std::uint32_t> threads_at_work_{0};
  std::mutex threads_mutex_;
  std::vector<os::Thread> threads_;
};

}  // namespace belfry::detail
