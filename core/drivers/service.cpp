#include "drivers/service.hpp"

#include <utility>

#include "drivers/connect_poller.hpp"
#include "engine/errors.hpp"
#include "engine/stop.hpp"
#include "os/cpus.hpp"

namespace belfry::detail {

Service::Service(std::shared_ptr<Engine> engine, Options options)
    : engine_(std::move(engine)),
      options_(std::move(options)),
      pool_(options_.executor || options_.workers == 0 ? nullptr
                                                       : std::make_unique<WorkerPool>(*engine_)),
      timer_thread_(*engine_, connect_poller(*engine_), pool_.get(), std::move(options_.executor)) {
  options_.wake_early = options_.wake_early && os::cpu_quota() > 1;
}

// After Stop::run_due from a callback, which does not wait, an executor may still hold runs.
Service::~Service() { cancel_spared(*engine_); }

void Service::start(os::Inherit inherit) {
  engine_->driver = std::shared_ptr<Driver>(shared_from_this(), &timer_thread_);
  try {
    const std::lock_guard lock(threads_mutex_);
    const unsigned workers = pool_ ? options_.workers : 0;
    threads_.reserve(std::size_t{workers} + 1);
    spawn("-timer", &Service::keep_time, inherit);
    for (unsigned i = 0; i < workers; ++i) spawn("-w" + std::to_string(i), &Service::work, inherit);
  } catch (...) {
    stop(Stop::cancel_pending);
    throw;
  }
}

// A thread may be held up in a hook or an executor, so with a limit it is not joined until it is
// known to be on its way out. Otherwise a later stop joins it.
bool Service::stop(Stop mode, Instant limit) noexcept {
  detail::stop(*engine_, mode);
  if (!wait_for_all(*engine_, limit)) return false;
  if (!engine_->waiters.wait([this] { return threads_at_work_ == 0; }, limit)) return true;
  const std::lock_guard lock(threads_mutex_);
  for (os::Thread& thread : threads_) thread.join();
  return true;
}

void Service::detach() noexcept {
  if (engine_->inert()) return;
  const std::lock_guard lock(threads_mutex_);
  threads_.clear();
}

void Service::spawn(const std::string& role, void (Service::*body)(), os::Inherit inherit) {
  const std::string name = options_.name.substr(0, os::longest_thread_name - role.size()) + role;
  const auto live = [self = shared_from_this(), name, body] {
    Engine& engine = *self->engine_;
    engine.library.this_thread().owner = engine.serial;
    self->greet(name);
    self->consider_spinning();
    ((*self).*body)();
    --self->threads_at_work_;
    engine.waiters.wake_all();
  };
  ++threads_at_work_;
  try {
    threads_.emplace_back(name, live, inherit);
  } catch (...) {
    --threads_at_work_;
    throw;
  }
}

void Service::greet(const std::string& name) noexcept {
  if (!options_.on_thread_start) return;
  if (auto error = attempt([&] { options_.on_thread_start(name); })) {
    report(*engine_, {}, {}, std::move(error));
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
  if (pool_) pool_->close();
}

}  // namespace belfry::detail
