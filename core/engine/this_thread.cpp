#include "engine/this_thread.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <span>
#include <utility>

#include "engine/engine.hpp"
#include "os/error.hpp"
#include "os/library.hpp"
#include "os/seam.hpp"
#include "slots/scramble.hpp"

namespace belfry::detail {
namespace {

// A pthread key's destructor runs after those of thread_local objects, which may still use timers.
// A call from a later key's destructor sets the key again, and so gets another turn.
//
// This holds the key plus one. It is made with no lock and no once-flag, as a fork could catch
// either held, and a failure must be tried again.
constinit std::atomic<std::uint64_t> exit_key{0};

void make_exit_key() {
  os::keep_library_loaded();
  pthread_key_t key{};
  const auto at_exit = [](void* thread) { static_cast<ThisThread*>(thread)->leave_all(); };
  os::check(pthread_key_create(&key, at_exit), "pthread_key_create");
  std::uint64_t none = 0;
  if (!exit_key.compare_exchange_strong(none, std::uint64_t{key} + 1)) pthread_key_delete(key);
}

bool watch_for_exit(ThisThread& thread) noexcept {
  return pthread_setspecific(static_cast<pthread_key_t>(exit_key - 1), &thread) == 0;
}

ThreadId new_thread_id() noexcept {
  static constinit std::atomic<std::uint32_t> last{0};
  const std::uint32_t id = ++last;
  return ThreadId{id != 0 ? id : ++last};
}

// Each copy of the library counts from a point of its own, which its address decides.
Serial new_serial() noexcept {
  static constinit std::atomic<std::uint64_t> count{0};
  return Serial{scramble(reinterpret_cast<std::uintptr_t>(&count)) / 2 + ++count};
}

constexpr Library library{seam::per_thread<ThisThread>, watch_for_exit, new_thread_id, new_serial};

}  // namespace

const Library& Library::this_copy() {
  if (exit_key == 0) make_exit_key();
  return library;
}

// Serials are consecutive, so their low bits seldom collide.
Membership& ThisThread::entry_for(Serial scheduler) const noexcept {
  for (auto position = static_cast<std::size_t>(scheduler);; ++position) {
    Membership& entry = table_[position & (capacity_ - 1)];
    if (entry.scheduler == scheduler || entry.scheduler == Serial::none) return entry;
  }
}

[[gnu::noinline]] Caller* ThisThread::look_up(Serial scheduler) noexcept {
  Caller* const record = size_ == 0 ? nullptr : entry_for(scheduler).record;
  if (record != nullptr) recent_scheduler_ = scheduler, recent_record_ = record;
  return record;
}

// Schedulers that are gone are dropped whenever the table fills.
void ThisThread::reserve() {
  if (size_ < capacity_ / 2) return;
  const std::span old(table_, capacity_);
  const auto alive = [](const Membership& entry) { return !entry.engine.expired(); };
  const auto needed = static_cast<std::size_t>(std::ranges::count_if(old, alive)) + 1;
  table_ = new Membership[std::bit_ceil(needed * 3)];
  capacity_ = std::bit_ceil(needed * 3);
  size_ = 0;
  for (Membership& entry : old) {
    if (alive(entry)) join(std::move(entry));
  }
  delete[] old.data();
}

void ThisThread::join(Membership membership) noexcept {
  Membership& entry = entry_for(membership.scheduler);
  entry = std::move(membership);
  ++size_;
}

void ThisThread::leave_all() noexcept {
  const std::span old(std::exchange(table_, nullptr), std::exchange(capacity_, 0));
  size_ = 0;
  recent_scheduler_ = Serial::none;
  for (const Membership& entry : old) {
    if (const auto engine = entry.engine.lock(); engine && !engine->inert()) {
      Callers::hand_back(*engine, *entry.record);
    }
  }
  delete[] old.data();
}

}  // namespace belfry::detail
