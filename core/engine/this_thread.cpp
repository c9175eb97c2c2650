#include "engine/this_thread.hpp"

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <unordered_map>
#include <utility>

#include "engine/engine.hpp"
#include "os/calls.hpp"
#include "os/messages.hpp"
#include "os/seam.hpp"
#include "os/thread.hpp"
#include "time/scramble.hpp"

namespace belfry::detail {

/// A thread's record in each scheduler that it has called. They keep no engine alive.
struct Memberships {
  std::unordered_map<Serial, std::shared_ptr<Caller>> records;
  std::size_t prune_at = 0;
};

namespace {

// A pthread key's destructor runs after those of thread_local objects, which may still use timers.
// A call from a later key's destructor sets the key again, and so this one runs again too.
//
// This holds the key plus one. It is made with no lock and no once-flag, as a fork could catch
// either held, and a failure must be tried again.
constinit std::atomic<std::uint64_t> exit_key{0};

constinit std::atomic<unsigned> fork_count{0};

/// The library's one fork handler.
void enter_forked_child() noexcept {
  fork_count.fetch_add(1, std::memory_order_relaxed);
  os::forget_messages();
  if (exit_key == 0) return;  // in a plugin, the first use of thread-local storage allocates
  seam::per_thread<ThisThread>().recent_scheduler = Serial::none;
  os::restore_signal_mask();
}

/// Gives the error, if any. Threads that race here may each register the handler, which only counts
/// a fork twice. A guarded static would do worse: a fork could catch its guard locked.
int watch_for_forks() noexcept {
  static constinit std::atomic<bool> watching{false};
  if (watching) return 0;
  const int error = pthread_atfork(nullptr, nullptr, enter_forked_child);
  if (error == 0) watching = true;
  return error;
}

// A copy may print lines without ever making a scheduler, and pthread_atfork waits for a fork that
// is under way. So it is tried at load. After a failure, the first scheduler tries again.
[[gnu::constructor(101)]] void watch_for_forks_from_load() noexcept { watch_for_forks(); }

void watch_for_exits() {
  pthread_key_t key{};
  const auto at_exit = [](void* thread) { static_cast<ThisThread*>(thread)->resign_all(); };
  os::check(pthread_key_create(&key, at_exit), "pthread_key_create");
  std::uint64_t none = 0;
  if (!exit_key.compare_exchange_strong(none, std::uint64_t{key} + 1)) pthread_key_delete(key);
}

ThreadId new_thread_id() noexcept {
  static constinit std::atomic<std::uint32_t> last{0};
  ThreadId id = ThreadId::none;
  while (id == ThreadId::none) id = ThreadId{last.fetch_add(1)};
  return id;
}

// Each copy of the library counts from a point of its own, which its address decides.
Serial new_serial() noexcept {
  static constinit std::atomic<std::uint64_t> count{0};
  const std::uint64_t before = count.fetch_add(1);
  return Serial{scramble(reinterpret_cast<std::uintptr_t>(&count)) / 2 + before + 1};
}

/// True if the record is of no more use. It is null if there was no memory for it.
bool resign_if_obsolete(Caller* record) noexcept {
  if (record == nullptr) return true;
  if (!record->callers.obsolete()) return false;
  record->callers.resign(*record);
  return true;
}

/// Records of engines that are gone are dropped each time the table has doubled. That takes a
/// lock, so it is left to a thread's first call on a scheduler.
Caller& find_or_enrol(ThisThread& thread, Engine& engine) {
  if (thread.memberships == nullptr) {
    if (pthread_setspecific(static_cast<pthread_key_t>(exit_key - 1), &thread) != 0) {
      throw std::bad_alloc();
    }
    thread.memberships = new Memberships;
  }
  auto& [records, prune_at] = *thread.memberships;
  if (records.size() >= prune_at && !records.contains(engine.serial)) {
    std::erase_if(records, [](const auto& own) { return resign_if_obsolete(own.second.get()); });
    prune_at = records.size() * 2 + 2;
  }
  std::shared_ptr<Caller>& record = records[engine.serial];
  if (!record) {
    record = {engine.callers, &engine.callers->enrol()};
    record->thread = thread.id;
    record->own_thread = thread.owner == engine.serial;
  }
  return *record;
}

[[gnu::noinline]] Caller* look_up(Engine& engine) noexcept {
  if (engine.inert()) return nullptr;
  auto& thread = seam::per_thread<ThisThread>();
  if (thread.id == ThreadId::none) thread.id = new_thread_id();
  try {
    thread.recent_record = &find_or_enrol(thread, engine);
    thread.recent_scheduler = engine.serial;
    return thread.recent_record;
  } catch (const std::bad_alloc&) {
    Caller& spare = engine.callers->take_spare();
    spare.thread = thread.id;
    return &spare;
  }
}

Caller* find_record(Engine& engine) noexcept {
  const ThisThread& thread = seam::per_thread<ThisThread>();
  return thread.recent_scheduler == engine.serial ? thread.recent_record : look_up(engine);
}

}  // namespace

Library Library::this_copy() {
  os::check(watch_for_forks(), "pthread_atfork");
  if (exit_key == 0) watch_for_exits();
  return {detail::find_record, seam::per_thread<ThisThread>, detail::new_serial, &fork_count,
          fork_count.load(std::memory_order_relaxed)};
}

void ThisThread::resign_all() noexcept {
  const std::unique_ptr<Memberships> all(std::exchange(memberships, nullptr));
  recent_scheduler = Serial::none;
  if (!all) return;
  for (const auto& [scheduler, record] : all->records) {
    if (record) record->callers.resign(*record);
  }
}

}  // namespace belfry::detail
