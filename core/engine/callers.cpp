#include "engine/callers.hpp"

#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "engine/engine.hpp"

namespace belfry::detail {
namespace {

bool try_take(Caller& record) noexcept {
  return !record.in_use.load(std::memory_order_relaxed) &&
         !record.in_use.exchange(true, std::memory_order_acquire);
}

}  // namespace

Callers::Callers(Engine& engine)
    : spare_(records_.add(std::make_unique<Caller>(*this))),
      engine_(&engine),
      shared_lateness_(std::make_unique<Lateness>()) {
  spare_.spare = true;
  spare_.must_settle.store(true, std::memory_order_relaxed);
  spare_.in_use.store(false, std::memory_order_relaxed);
}

Caller& Callers::enrol() {
  for (Caller* record = records_.first(); record != nullptr; record = record->next) {
    if (!record->spare && try_take(*record)) return *record;
  }
  // Adding the record and reading the stage are sequentially consistent, as are `close`'s write and
  // its walk. So one of the two sets its flag.
  Caller& added = records_.add(std::make_unique<Caller>(*this));
  if (stage_.load(std::memory_order_seq_cst) != Stage::open) {
    added.must_settle.store(true, std::memory_order_relaxed);
  }
  return added;
}

// In a forked child the lock may be held for ever.
void Callers::resign(Caller& record) noexcept {
  if (birthplace_.left()) return;
  const std::lock_guard lock(lock_);
  if (engine_ != nullptr) engine_->storage.flush(record.caches);
  record.in_use.store(false, std::memory_order_release);
}

Caller& Callers::take_spare() noexcept {
  while (!try_take(spare_)) seam::back_off();
  return spare_;
}

void Callers::close() noexcept {
  if (birthplace_.left()) return;
  const std::shared_ptr<Callers> self = shared_from_this();
  stage_.store(Stage::closed, std::memory_order_seq_cst);
  for_each([](Caller& record) { record.must_settle.store(true, std::memory_order_relaxed); });
  if (settle()) return;
  seam::fence_all_threads();
  settle();
}

void Callers::leave_and_settle(Caller& record) noexcept {
  if (birthplace_.left()) return;
  const std::shared_ptr<Callers> self = shared_from_this();
  if (record.spare) resign(record);
  settle();
}

// The releases are read first. Each acquires every hold that was taken before it, so a hold that
// has passed from one thread to another is not missed.
bool Callers::held() const noexcept {
  std::uint64_t released = 0;
  std::uint64_t taken = 0;
  for_each([&](Caller& own) { released += own.holds_released.load(std::memory_order_acquire); });
  if (spare_.in_use.load(std::memory_order_acquire)) return true;
  for_each([&](Caller& own) { taken += own.holds_taken.load(std::memory_order_relaxed); });
  return taken != released;
}

/// Frees the engine if nothing holds it, and says whether it is gone. The hook's destructor is user
/// code, so it runs with the lock released.
bool Callers::settle() noexcept {
  std::unique_lock lock(lock_);
  if (engine_ == nullptr) return true;
  const Stage stage = stage_.load(std::memory_order_acquire);
  if (stage == Stage::open || stage == Stage::retiring) return false;
  if (stage == Stage::closed && held() && engine_->driver.expired() && live_timers() == 0) {
    stage_.store(Stage::retiring, std::memory_order_relaxed);
    lock.unlock();
    engine_->on_error = nullptr;
    trim(*engine_);
    lock.lock();
    stage_.store(Stage::retired, std::memory_order_relaxed);
  }
  if (held()) return false;
  const std::unique_ptr<Engine> engine(std::exchange(engine_, nullptr));
  for_each([](Caller& record) { delete record.lateness.exchange(nullptr); });
  shared_lateness_ = nullptr;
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
    shared_lateness_->count(lateness);
  }
}

Stats Callers::stats() const noexcept {
  Stats total;
  shared_lateness_->add_to(total.lateness);
  for_each([&](const Caller& record) {
    record.counters.add_to(total);
    const Lateness* const lateness = record.lateness.load(std::memory_order_acquire);
    if (lateness != nullptr) lateness->add_to(total.lateness);
  });
  return total;
}

// Ends are read before adds, so that timers which come and go meanwhile do not hide live ones.
std::size_t Callers::live_timers() const noexcept {
  std::uint64_t ended = 0;
  std::uint64_t added = 0;
  for_each([&](const Caller& record) {
    ended += record.counters.finished.get() + record.counters.cancelled.get();
  });
  for_each([&](const Caller& record) { added += record.counters.added.get(); });
  return added > ended ? added - ended : 0;
}

}  // namespace belfry::detail
