#include "engine/callers.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "engine/engine.hpp"

namespace belfry::detail {
namespace {

void add_counts(const Caller& record, Stats& total) noexcept {
  record.counters.add_to(total);
  total.added -= record.added_before;
  const Lateness* const lateness = record.lateness.load(std::memory_order_acquire);
  if (lateness != nullptr) lateness->add_to(total.lateness);
}

}  // namespace

Callers::Callers(Engine& engine)
    : library_(engine.library),
      spare_(records_.add(std::make_unique<Caller>(*this))),
      engine_(&engine),
      totals_(std::make_unique<Stats>()) {
  spare_.spare = true;
  spare_.must_settle.store(true, std::memory_order_relaxed);
}

// Equal deadlines run in the order of their threads' counts of adds. A thread goes on from the
// counts of those that have exited, so its timers come after theirs.
Caller& Callers::enrol() {
  auto record = std::make_unique<Caller>(*this);
  record->added_before = latest_add_.load(std::memory_order_relaxed);
  record->counters.added.set(record->added_before);
  // Adding the record and reading the stage are sequentially consistent, as are `close`'s write and
  // its walk. So one of the two sets its flag.
  Caller& added = records_.add(std::move(record));
  if (stage_.load(std::memory_order_seq_cst) != Stage::open) {
    added.must_settle.store(true, std::memory_order_relaxed);
  }
  return added;
}

// In a forked child the lock may be held for ever.
void Callers::resign(Caller& record) noexcept {
  if (library_.inherited()) return;
  // This part may take a while, so it only keeps the engine from being freed, and lets readers in.
  if (const std::shared_lock lock(lock_); engine_ != nullptr) {
    engine_->storage.flush(record.caches);
    engine_->commands.resign(record.sender);
  }
  // A service has only a few threads, and a run that changed threads may still write this record.
  if (record.own_thread) return;
  const std::lock_guard lock(lock_);
  sum_releases(record);
  sum_takes(record);
  if (engine_ != nullptr) add_counts(record, *totals_);
  const std::uint64_t latest = latest_add_.load(std::memory_order_relaxed);
  latest_add_.store(std::max(latest, record.counters.added.get()), std::memory_order_relaxed);
  delete record.lateness.load(std::memory_order_relaxed);
  records_.remove(record);
}

Caller& Callers::take_spare() noexcept {
  while (spare_in_use_.exchange(true, std::memory_order_acquire)) seam::back_off();
  return spare_;
}

void Callers::close() noexcept {
  if (library_.inherited()) return;
  const std::shared_ptr<Callers> self = shared_from_this();
  const auto sum_and_settle = [this](std::unique_lock<SharedSpinLock> lock) {
    sum_all_holds();
    return settle(std::move(lock));
  };
  std::unique_lock lock(lock_);
  stage_.store(Stage::closed, std::memory_order_seq_cst);
  walk([](Caller& record) { record.must_settle.store(true, std::memory_order_relaxed); });
  if (sum_and_settle(std::move(lock))) return;
  seam::fence_all_threads();
  sum_and_settle(std::unique_lock(lock_));
}

void Callers::leave_and_settle(Caller& record) noexcept {
  if (library_.inherited()) return;
  const std::shared_ptr<Callers> self = shared_from_this();
  std::unique_lock lock(lock_);
  sum_releases(record);
  sum_takes(record);
  if (record.spare) {
    if (engine_ != nullptr) engine_->storage.flush(record.caches);
    spare_in_use_.store(false, std::memory_order_release);
  }
  settle(std::move(lock));
}

void Callers::sum_releases(Caller& record) noexcept {
  const std::uint64_t released = record.holds_released.load(std::memory_order_acquire);
  holds_ -= static_cast<std::int64_t>(released - std::exchange(record.releases_summed, released));
}

void Callers::sum_takes(Caller& record) noexcept {
  const std::uint64_t taken = record.holds_taken.load(std::memory_order_relaxed);
  holds_ += static_cast<std::int64_t>(taken - std::exchange(record.takes_summed, taken));
}

// The releases are read first. Each acquires every hold that was taken before it, so a hold that
// has passed from one thread to another is not missed.
void Callers::sum_all_holds() noexcept {
  walk([this](Caller& record) { sum_releases(record); });
  walk([this](Caller& record) { sum_takes(record); });
}

// A sum above zero can be trusted: each release that it lacks is followed by a visit here, by the
// end of that thread's call. Any other sum must be made again, as taking a hold causes no visit.
bool Callers::held() noexcept {
  if (holds_ > 0) return true;
  sum_all_holds();
  return holds_ > 0 || spare_in_use_.load(std::memory_order_acquire);
}

/// Frees the engine if nothing holds it, and says whether it is gone. The hook's destructor is user
/// code, so it runs with the lock released.
bool Callers::settle(std::unique_lock<SharedSpinLock> lock) noexcept {
  if (engine_ == nullptr) return true;
  const Stage stage = stage_.load(std::memory_order_relaxed);
  if (stage == Stage::open || stage == Stage::retiring) return false;
  if (stage == Stage::closed && held() && engine_->driver.expired() && count_live_timers() == 0) {
    stage_.store(Stage::retiring, std::memory_order_relaxed);
    lock.unlock();
    engine_->on_error = nullptr;
    trim(*engine_);
    lock.lock();
    stage_.store(Stage::retired, std::memory_order_relaxed);
  }
  if (held()) return false;
  const std::unique_ptr<Engine> engine(std::exchange(engine_, nullptr));
  walk([&](Caller& record) {
    engine->commands.resign(record.sender);
    delete record.lateness.exchange(nullptr);
  });
  totals_ = nullptr;
  obsolete_.store(true, std::memory_order_relaxed);
  lock.unlock();
  return true;
}

void Callers::count_first_run(Caller& caller, Duration lateness) noexcept {
  if (auto* const own = new (std::nothrow) Lateness) {
    own->count(lateness);
    caller.lateness.store(own, std::memory_order_release);
  } else {
    const std::lock_guard lock(lock_);
    Lateness::count_in(totals_->lateness, lateness);
  }
}

Stats Callers::stats() const noexcept {
  const std::shared_lock lock(lock_);
  Stats total = *totals_;
  walk([&](const Caller& record) { add_counts(record, total); });
  return total;
}

std::size_t Callers::live_timers() const noexcept {
  const std::shared_lock lock(lock_);
  return count_live_timers();
}

// Ends are read before adds, so that timers which come and go meanwhile do not hide live ones.
std::size_t Callers::count_live_timers() const noexcept {
  std::uint64_t ended = totals_->finished + totals_->cancelled;
  std::uint64_t added = totals_->added;
  walk([&](const Caller& record) {
    ended += record.counters.finished.get() + record.counters.cancelled.get();
  });
  walk([&](const Caller& record) { added += record.counters.added.get() - record.added_before; });
  return added > ended ? added - ended : 0;
}

}  // namespace belfry::detail
