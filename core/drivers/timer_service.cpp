#include "drivers/service.hpp"

#include <algorithm>
#include <belfry/timer_service.hpp>
#include <limits>
#include <memory>
#include <utility>

#include "engine/errors.hpp"
#include "operations/stop.hpp"
#include "os/cpus.hpp"
#include "os/process.hpp"

namespace belfry::detail {

Service::Service(Engine& engine, Options options)
    : engine_(engine),
      options_(std::move(options)),
      pool_(options_.executor || options_.workers == 0 ? nullptr
                                                       : std::make_unique<WorkerPool>(*engine_)),
      timer_thread_(*engine_, pool_.get(), std::move(options_.executor)) {
  options_.wake_early = options_.wake_early && os::cpu_quota() > 1;
}

// After Stop::run_due from a callback, which does not wait, an executor may still hold runs.
Service::~Service() { cancel_all(*engine_); }

void Service::start(os::Inherit inherit) {
  engine_->driver = std::shared_ptr<Driver>(shared_from_this(), &timer_thread_);
  try {
    const std::lock_guard lock(threads_mutex_);
    const unsigned workers = pool_ ? options_.workers : 0;
    threads_.reserve(std::size_t{workers} + 1);
    spawn("-timer", &Service::run_timer_thread, inherit);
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
  if (!await_threads(limit)) return true;
  const std::lock_guard lock(threads_mutex_);
  for (os::Thread& thread : threads_) thread.join();
  return true;
}

/// Returns false if the steady clock reaches `limit` first. The last thread to finish wakes this
/// one.
bool Service::await_threads(Instant limit) noexcept {
  for (std::uint32_t left = threads_at_work_; left != 0; left = threads_at_work_) {
    const Instant now = read_system_clock(ClockKind::steady);
    if (now >= limit) return false;
    os::futex_wait_for(&threads_at_work_, left, limit - now);
  }
  return true;
}

void Service::detach() noexcept {
  if (engine_->in_forked_child()) return;
  const std::lock_guard lock(threads_mutex_);
  threads_.clear();
}

void Service::spawn(const std::string& role, void (Service::*body)(), os::Inherit inherit) {
  const std::string name = options_.name.substr(0, os::longest_thread_name - role.size()) + role;
  const auto live = [self = shared_from_this(), name, body] {
    Engine& engine = *self->engine_;
    engine.library.this_thread().owner = engine.serial;
    self->call_start_hook(name);
    self->consider_spinning();
    ((*self).*body)();
    const bool was_last = self->threads_at_work_.fetch_sub(1) == 1;
    if (was_last) os::futex_wake(&self->threads_at_work_, std::numeric_limits<int>::max());
  };
  ++threads_at_work_;
  try {
    threads_.emplace_back(name, live, inherit);
  } catch (...) {
    --threads_at_work_;
    throw;
  }
}

void Service::call_start_hook(const std::string& name) noexcept {
  if (!options_.on_thread_start) return;
  invoke_reporting_errors(*engine_, TimerKey::none, [&] { options_.on_thread_start(name); });
}

/// Allows spinning if the threads have two CPUs among them. It comes after the start hook, which
/// may have pinned the thread to one.
void Service::consider_spinning() noexcept {
  if (!options_.wake_early) return;
  const os::Affinity cpus = os::thread_affinity();
  const int other = last_seen_cpu_.exchange(cpus.lowest);
  if (cpus.count > 1 || (other >= 0 && other != cpus.lowest)) timer_thread_.allow_spinning();
}

void Service::run_timer_thread() {
  timer_thread_.run();
  if (pool_) pool_->close();
}

}  // namespace belfry::detail

namespace belfry {

unsigned default_workers() noexcept {
  return std::clamp(std::min(detail::os::process_affinity().count, detail::os::cpu_quota()), 2U,
                    8U);
}

TimerService::TimerService(Options options)
    : Scheduler(options, detail::TimeSource::real),
      service_(std::make_shared<detail::Service>(*engine(), std::move(options))) {
  service_->start(detail::os::Inherit::creator);
}

TimerService::TimerService(ForTheProcess /*tag*/)
    : Scheduler({}, detail::TimeSource::real),
      service_(std::make_shared<detail::Service>(*engine(), Options{})) {
  service_->start(detail::os::Inherit::process);
}

TimerService::~TimerService() {
  stop();
  if (engine()->in_forked_child()) detail::os::abandon(std::move(service_));
}

void TimerService::stop(Stop mode) noexcept {
  const auto service = service_;  // a capture's destructor may destroy *this
  service->stop(mode);
}

bool TimerService::stop_for(AnyDuration limit, Stop mode) {
  const Duration longest = detail::require_not_nan(limit, "limit");
  if (engine()->in_forked_child()) return true;
  const auto service = service_;
  return service->stop(mode,
                       detail::plus(engine()->clocks.now(detail::ClockKind::steady), longest));
}

}  // namespace belfry
