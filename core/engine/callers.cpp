#include "engine/callers.hpp"

#include <memory>
#include <mutex>
#include <new>

#include "engine/engine.hpp"

namespace belfry::detail {
namespace {

bool try_take(Caller& record) noexcept {
  return !record.taken.load(std::memory_order_relaxed) &&
         !record.taken.exchange(true, std::memory_order_acquire);
}

}  // namespace

Callers::Callers(Engine& engine) : engine_(engine), spare_(add_record()) {
  spare_.spare = true;
  spare_.taken.store(false, std::memory_order_relaxed);
}

Caller& Callers::add_record() {
  auto record = std::make_unique<Caller>();
  record->taken.store(true, std::memory_order_relaxed);
  record->shares.engine = &engine_;
  engine_.users.fetch_add(1, std::memory_order_relaxed);
  return records_.add(std::move(record));
}

// The reference keeps the engine from being shut down while a record is added.
Caller* Callers::enrol(ThisThread& thread) {
  const std::shared_ptr<Engine> alive = engine_.weak_from_this().lock();
  if (!alive || !engine_.library.watch_for_exit(thread)) return nullptr;
  thread.reserve();
  Caller* record = records_.first();
  while (record != nullptr && (record->spare || !try_take(*record))) record = record->next;
  if (record == nullptr) record = &add_record();
  record->own_thread = thread.owner == engine_.serial;
  thread.join({engine_.serial, record, alive});
  return record;
}

[[gnu::noinline]] Caller& Callers::enrol_or_lend(ThisThread& thread) noexcept {
  if (thread.id == ThreadId::none) thread.id = engine_.library.new_thread_id();
  Caller* record = nullptr;
  try {
    record = enrol(thread);
  } catch (const std::bad_alloc&) {
    record = nullptr;
  }
  if (record == nullptr) {
    record = &spare_;
    while (!try_take(spare_)) seam::back_off();
  }
  record->thread = thread.id;
  return *record;
}

[[gnu::noinline]] void Callers::hand_back(Engine& engine, Caller& record) noexcept {
  engine.storage.flush(record.caches);
  record.taken.store(false, std::memory_order_release);
}

[[gnu::noinline]] void Callers::count_first_run(Caller& caller, Duration lateness) noexcept {
  if (auto* const own = new (std::nothrow) Lateness) {
    own->count(lateness);
    caller.lateness.store(own, std::memory_order_release);
  } else {
    const std::lock_guard lock(shared_lateness_lock_);
    shared_lateness_.count(lateness);
  }
}

Stats Callers::stats() const noexcept {
  Stats total;
  shared_lateness_.add_to(total.lateness);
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
