#include <algorithm>
#include <atomic>
#include <belfry/timer_service.hpp>
#include <exception>
#include <memory>
#include <mutex>
#include <string>
#include <utility>
#include <vector>

#include "dispatch/direct.hpp"
#include "dispatch/worker_pool.hpp"
#include "drivers/bell.hpp"
#include "drivers/timer_thread.hpp"
#include "os/fork.hpp"
#include "os/thread.hpp"

namespace belfry {
namespace detail {

/// A TimerService's threads. Each of them keeps this alive, so they can finish by themselves when a
/// callback destroys the service.
class Service : public std::enable_shared_from_this<Service> {
 public:
  Service(std::shared_ptr<Engine> engine, Options options)
      : engine_(std::move(engine)),
        options_(std::move(options)),
        dispatcher_(make_dispatcher()),
        timer_thread_(*engine_, connect_poller(*engine_), *dispatcher_, pool_) {}

  Service(const Service&) = delete;
  Service& operator=(const Service&) = delete;
  /// After Stop::run_due from a callback, which does not wait, an executor may still hold runs.
  ~Service() { engine_->cancel_spared(); }

  /// If a thread cannot start, the others are gone before this throws.
  void start() {
    try {
      const std::lock_guard lock(threads_mutex_);
      const unsigned workers = pool_ != nullptr ? options_.workers : 0;
      threads_.reserve(std::size_t{workers} + 1);
      spawn("-timer", &Service::keep_time);
      for (unsigned i = 0; i < workers; ++i) spawn("-w" + std::to_string(i), &Service::work);
    } catch (...) {
      stop(Stop::cancel_pending);
      throw;
    }
  }

  void stop(Stop mode) noexcept {
    engine_->stop(mode);
    if (!engine_->wait_for_all()) return;
    const std::lock_guard lock(threads_mutex_);
    for (os::Thread& thread : threads_) thread.join();
  }

 private:
  std::unique_ptr<Dispatcher> make_dispatcher() {
    if (options_.executor) {
      return std::make_unique<ToExecutor>(*engine_, std::move(options_.executor));
    }
    if (options_.workers == 0) return std::make_unique<RunHere>(*engine_);
    auto pool = std::make_unique<WorkerPool>(*engine_);
    pool_ = pool.get();
    return pool;
  }

  void spawn(const std::string& role, void (Service::*body)()) {
    const std::string name = options_.name.substr(0, os::longest_thread_name - role.size()) + role;
    threads_.emplace_back(name, [self = shared_from_this(), name, body] {
      Frame::claim_thread(self->engine_->serial());
      self->greet(name);
      ((*self).*body)();
    });
  }

  void greet(const std::string& name) noexcept {
    try {
      if (options_.on_thread_start) options_.on_thread_start(name);
    } catch (...) {
      engine_->report(TimerKey::none, std::current_exception());
    }
    if (!options_.wake_early) return;
    // After the hook, which may have pinned the thread: do these threads have two CPUs among them?
    const os::Affinity cpus = os::affinity();
    const int other = some_cpu_.exchange(cpus.lowest);
    if (cpus.count > 1 || (other >= 0 && other != cpus.lowest)) timer_thread_.allow_spinning();
  }

  void keep_time() {
    timer_thread_.run();
    if (pool_ != nullptr) pool_->close();
  }
  void work() { pool_->work(); }

  std::shared_ptr<Engine> engine_;
  Options options_;
  WorkerPool* pool_ = nullptr;
  std::unique_ptr<Dispatcher> dispatcher_;
  TimerThread timer_thread_;
  std::atomic<int> some_cpu_{-1};
  std::mutex threads_mutex_;
  std::vector<os::Thread> threads_;
};

}  // namespace detail

unsigned default_workers() noexcept { return std::clamp(detail::os::affinity().count, 2U, 8U); }

TimerService::TimerService(Options options)
    : Scheduler(options, detail::TimeSource::real),
      service_(std::make_shared<detail::Service>(engine(), std::move(options))) {
  service_->start();
}

TimerService::~TimerService() {
  stop();
  if (engine()->inert()) detail::os::abandon(std::move(service_));
}

void TimerService::stop(Stop mode) noexcept {
  const auto service = service_;  // a capture's destructor may destroy *this
  service->stop(mode);
}

}  // namespace belfry
