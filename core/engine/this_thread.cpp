#include "engine/this_thread.hpp"

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <new>
#include <unordered_map>
#include <utility>

#include "engine/engine.hpp"
#include "os/seam.hpp"
#include "os/stderr.hpp"
#include "os/syscalls.hpp"
#include "os/thread.hpp"
#include "time/scramble.hpp"

namespace belfry::detail {

/// A thread's state in each scheduler that it has called. These keep no engine alive.
struct Registrations {
  std::unordered_map<Serial, std::shared_ptr<ThreadState>> thread_states;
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

/// Registers the fork handler, and returns the error number or zero. Threads that race here may
/// each register it, which only counts a fork twice. A guarded static would do worse: a fork could
/// catch its guard locked.
int watch_for_forks() noexcept {
  static constinit std::atomic<bool> watching{false};
  if (watching) return 0;
  const int error = pthread_atfork(nullptr, nullptr, enter_forked_child);
  if (error == 0) watching = true;
  return error;
}

// The handler is registered at load, because a copy of the library may print lines without ever
// making a scheduler, and pthread_atfork waits for a fork that is under way. After a failure, the
// first scheduler tries again.
[[gnu::constructor(101)]] void watch_for_forks_from_load() noexcept { watch_for_forks(); }

void watch_for_exits() {
  pthread_key_t key{};
  const auto at_exit = [](void* thread) {
    static_cast<ThisThread*>(thread)->unregister_everywhere();
  };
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

/// Returns true if the thread state is of no more use. It is null if there was no memory for it.
bool unregister_if_obsolete(ThreadState* thread_state) noexcept {
  if (thread_state == nullptr) return true;
  if (!thread_state->registry.obsolete()) return false;
  thread_state->registry.unregister_thread(*thread_state);
  return true;
}

/// The thread states of freed engines are dropped each time the table has doubled. That takes a
/// lock, so it is left to a thread's first call on a scheduler.
ThreadState& find_or_register(ThisThread& thread, Engine& engine) {
  if (thread.registrations == nullptr) {
    if (pthread_setspecific(static_cast<pthread_key_t>(exit_key - 1), &thread) != 0) {
      throw std::bad_alloc();
    }
    thread.registrations = new Registrations;
  }
  auto& [thread_states, prune_at] = *thread.registrations;
  if (thread_states.size() >= prune_at && !thread_states.contains(engine.serial)) {
    std::erase_if(thread_states,
                  [](const auto& own) { return unregister_if_obsolete(own.second.get()); });
    prune_at = thread_states.size() * 2 + 2;
  }
  std::shared_ptr<ThreadState>& thread_state = thread_states[engine.serial];
  if (!thread_state) {
    thread_state = {engine.threads, &engine.threads->register_thread()};
    thread_state->thread = thread.id;
    thread_state->own_thread = thread.owner == engine.serial;
  }
  return *thread_state;
}

[[gnu::noinline]] ThreadState* look_up(Engine& engine) noexcept {
  if (engine.in_forked_child()) return nullptr;
  auto& thread = seam::per_thread<ThisThread>();
  if (thread.id == ThreadId::none) thread.id = new_thread_id();
  try {
    thread.recent_thread_state = &find_or_register(thread, engine);
    thread.recent_scheduler = engine.serial;
    return thread.recent_thread_state;
  } catch (const std::bad_alloc&) {
    ThreadState& fallback = engine.threads->take_fallback();
    fallback.thread = thread.id;
    return &fallback;
  }
}

ThreadState* find_thread_state(Engine& engine) noexcept {
  const ThisThread& thread = seam::per_thread<ThisThread>();
  return thread.recent_scheduler == engine.serial ? thread.recent_thread_state : look_up(engine);
}

}  // namespace

Library Library::this_copy() {
  os::check(watch_for_forks(), "pthread_atfork");
  if (exit_key == 0) watch_for_exits();
  return {detail::find_thread_state, seam::per_thread<ThisThread>, detail::new_serial, &fork_count,
          fork_count.load(std::memory_order_relaxed)};
}

void ThisThread::unregister_everywhere() noexcept {
  const std::unique_ptr<Registrations> all(std::exchange(registrations, nullptr));
  recent_scheduler = Serial::none;
  if (!all) return;
  for (const auto& [scheduler, thread_state] : all->thread_states) {
    if (thread_state) thread_state->registry.unregister_thread(*thread_state);
  }
}

}  // namespace belfry::detail
