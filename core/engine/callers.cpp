#include "engine/callers.hpp"

#include <pthread.h>

#include <new>
#include <utility>

#include "os/error.hpp"

namespace belfry::detail {
namespace {

// A pthread key's destructor runs after those of thread_local objects, which may still use timers.
// A call from a later key's destructor sets the key again, and so gets another turn.
pthread_key_t exit_key;

void make_exit_key() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  static int error = 0;
  pthread_once(&once, [] {
    error = pthread_key_create(&exit_key, [](void* /*set*/) { Callers::leave_all(); });
  });
  os::check(error, "pthread_key_create");
}

Serial next_serial() noexcept {
  static constinit std::atomic<std::uint64_t> last{0};
  return Serial{++last};
}

}  // namespace

/// A thread's note of its record in one scheduler. It keeps none of that scheduler's memory.
struct Callers::Membership {
  Serial serial;
  std::weak_ptr<Callers> callers;
  Caller* record = nullptr;
  Membership* next = nullptr;
};

Callers::Callers(SlotTable& slots, CommandQueue& commands)
    : serial_(next_serial()), slots_(slots), commands_(commands) {
  make_exit_key();
}

Caller* Callers::find() const noexcept {
  const Membership* membership = seam::per_thread<Thread>().memberships;
  while (membership != nullptr && membership->serial != serial_) membership = membership->next;
  return membership != nullptr ? membership->record : nullptr;
}

Caller* Callers::find_or_enrol() noexcept {
  Caller* record = find();
  try {
    if (record == nullptr) record = &enrol();
  } catch (const std::bad_alloc&) {
    return nullptr;
  }
  auto& thread = seam::per_thread<Thread>();
  thread.recent_serial = serial_;
  return thread.recent = record;
}

Caller& Callers::enrol() {
  auto& thread = seam::per_thread<Thread>();
  for (Membership** link = &thread.memberships; *link != nullptr;) {
    if ((*link)->callers.expired()) {
      delete std::exchange(*link, (*link)->next);
    } else {
      link = &(*link)->next;
    }
  }

  if (pthread_setspecific(exit_key, &thread) != 0) throw std::bad_alloc();
  auto membership = std::make_unique<Membership>(Membership{serial_, self_});
  membership->record = &take_record();
  membership->next = thread.memberships;
  thread.memberships = membership.release();
  return *thread.memberships->record;
}

Caller& Callers::take_record() {
  for (Caller* record = records_.first(); record != nullptr; record = record->next) {
    if (!record->taken.load(std::memory_order_relaxed) &&
        !record->taken.exchange(true, std::memory_order_acquire)) {
      return *record;
    }
  }
  auto record = std::make_unique<Caller>();
  record->lane = &commands_.open_lane();
  record->ordinal = enrolled_++;
  return records_.add(std::move(record));
}

void Callers::leave_all() noexcept {
  auto& thread = seam::per_thread<Thread>();
  while (thread.memberships != nullptr) {
    thread.recent_serial = Serial::none;
    const std::unique_ptr<Membership> membership(
        std::exchange(thread.memberships, thread.memberships->next));
    if (const auto callers = membership->callers.lock()) {
      callers->slots_.flush(membership->record->slots);
      membership->record->taken.store(false, std::memory_order_release);
    }
  }
}

void Callers::absorb(Caller& guest) noexcept {
  slots_.flush(guest.slots);
  const std::lock_guard lock(guests_mutex_);
  guest.counters.add_to(guests_);
}

void Callers::wait_until_out() const noexcept {
  for (const Caller* record = records_.first(); record != nullptr; record = record->next) {
    while (record->depth.load(std::memory_order_acquire) != 0) seam::back_off();
  }
}

Stats Callers::stats() const noexcept {
  std::unique_lock lock(guests_mutex_);
  Stats total = guests_;
  lock.unlock();
  for (const Caller* record = records_.first(); record != nullptr; record = record->next) {
    record->counters.add_to(total);
  }
  return total;
}

// Ends are read before adds, so that timers which come and go meanwhile do not hide live ones.
std::size_t Callers::live_timers() const noexcept {
  std::unique_lock lock(guests_mutex_);
  std::uint64_t ended = guests_.finished + guests_.cancelled;
  lock.unlock();
  for (const Caller* record = records_.first(); record != nullptr; record = record->next) {
    ended += record->counters.finished.get() + record->counters.cancelled.get();
  }
  std::uint64_t added = 0;
  for (const Caller* record = records_.first(); record != nullptr; record = record->next) {
    added += record->counters.added.get();
  }
  return added > ended ? added - ended : 0;
}

}  // namespace belfry::detail
