#include "drivers/service.hpp"

#include <exception>
#include <utility>

#include "dispatch/direct.hpp"
#include "drivers/connect_poller.hpp"

namespace belfry::detail {

Service::Service(std::shared_ptr<Engine> engine, Options options)
    : engine_(std::move(engine)),
      options_(std::move(options)),
      dispatcher_(make_dispatcher()),
      timer_thread_(*engine_, connect_poller(*engine_), *dispatcher_, pool_) {}

// After Stop::run_due from a callback, which does not wait, an executor may still hold runs.
Service::~Service() { engine_->cancel_spared(); }

void Service::start() {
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

void Service::stop(Stop mode) noexcept {
  engine_->stop(mode);
  if (!engine_->wait_for_all()) return;
  const std::lock_guard lock(threads_mutex_);
  for (os::Thread& thread : threads_) thread.join();
}

void Service::detach() noexcept {
  if (engine_->inert()) return;
  const std::lock_guard lock(threads_mutex_);
  threads_.clear();
}

std::unique_ptr<Dispatcher> Service::make_dispatcher() {
  if (options_.executor) {
    return std::make_unique<ToExecutor>(*engine_, std::move(options_.executor));
  }
  if (options_.workers == 0) return std::make_unique<RunHere>(*engine_);
  auto pool = std::make_unique<WorkerPool>(*engine_);
  pool_ = pool.get();
  return pool;
}

void Service::spawn(const std::string& role, void (Service::*body)()) {
  const std::string name = options_.name.substr(0, os::longest_thread_name - role.size()) + role;
  threads_.emplace_back(name, [self = shared_from_this(), name, body] {
    Frame::claim_thread(self->engine_->serial());
    self->greet(name);
    self->consider_spinning();
    ((*self).*body)();
  });
}

void Service::greet(const std::string& name) noexcept {
  try {
    if (options_.on_thread_start) options_.on_thread_start(name);
  } catch (...) {
    engine_->report(TimerKey::none, std::current_exception());
  }
}

/// After the hook, which may have pinned the thread: do the threads have two CPUs among them?
void Service::consider_spinning() noexcept {
  if (!options_.wake_early) return;
  const os::Affinity cpus = os::thread_affinity();
  const int other = last_seen_cpu_.exchange(cpus.lowest);
  if (cpus.count > 1 || (other >= 0 && other != cpus.lowest)) timer_thread_.allow_spinning();
}

void Service::keep_time() {
  timer_thread_.run();
  if (pool_ != nullptr) pool_->close();
}

}  // namespace belfry::detail
