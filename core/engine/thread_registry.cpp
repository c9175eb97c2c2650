#include "engine/thread_registry.hpp"

#include <algorithm>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

#include "engine/engine.hpp"

namespace belfry::detail {
namespace {

void add_counts(const ThreadState& thread_state, Stats& total) noexcept {
  thread_state.counters.add_to(total);
  total.added -= thread_state.added_before;
  const Lateness* const lateness = thread_state.lateness.load(std::memory_order_acquire);
  if (lateness != nullptr) lateness->add_to(total.lateness);
}

}  // namespace

ThreadRegistry::ThreadRegistry(Engine& engine)
    : library_(engine.library),
      fallback_(thread_states_.add(std::make_unique<ThreadState>(*this))),
      engine_(&engine),
      totals_(std::make_unique<Stats>()) {
  fallback_.is_fallback = true;
  fallback_.must_check_references.store(true, std::memory_order_relaxed);
}

// Equal deadlines run in the order of their threads' counts of adds. A thread goes on from the
// counts of those that have exited, so its timers come after theirs.
ThreadState& ThreadRegistry::register_thread() {
  auto thread_state = std::make_unique<ThreadState>(*this);
  thread_state->added_before = latest_add_.load(std::memory_order_relaxed);
  thread_state->counters.added.set(thread_state->added_before);
  // Adding the thread state and reading the stage are sequentially consistent, as are `close`'s
  // write and its walk. So at least one of the two sets the new thread state's flag.
  ThreadState& added = thread_states_.add(std::move(thread_state));
  if (stage_.load(std::memory_order_seq_cst) != Stage::open) {
    added.must_check_references.store(true, std::memory_order_relaxed);
  }
  return added;
}

// A forked child does nothing, as a thread that it did not inherit may have held the lock.
void ThreadRegistry::unregister_thread(ThreadState& thread_state) noexcept {
  if (library_.inherited()) return;
  // This part may take a while. A shared lock keeps the engine from being freed, and lets readers
  // in.
  if (const std::shared_lock lock(lock_); engine_ != nullptr) {
    engine_->storage.flush(thread_state.caches);
    engine_->commands.remove_sender(thread_state.sender);
  }
  // The state of a service's own thread is kept, because a run that changed threads may still write
  // it. A service has only a few threads, so this costs little.
  if (thread_state.own_thread) return;
  const std::lock_guard lock(lock_);
  sum_releases(thread_state);
  sum_takes(thread_state);
  if (engine_ != nullptr) add_counts(thread_state, *totals_);
  const std::uint64_t latest = latest_add_.load(std::memory_order_relaxed);
  latest_add_.store(std::max(latest, thread_state.counters.added.get()), std::memory_order_relaxed);
  delete thread_state.lateness.load(std::memory_order_relaxed);
  thread_states_.remove(thread_state);
}

ThreadState& ThreadRegistry::take_fallback() noexcept {
  while (fallback_in_use_.exchange(true, std::memory_order_acquire)) seam::back_off();
  return fallback_;
}

void ThreadRegistry::close() noexcept {
  if (library_.inherited()) return;
  const std::shared_ptr<ThreadRegistry> self = shared_from_this();
  const auto sum_and_free = [this](std::unique_lock<SharedSpinLock> lock) {
    sum_all_references();
    return free_if_unreferenced(std::move(lock));
  };
  std::unique_lock lock(lock_);
  stage_.store(Stage::closed, std::memory_order_seq_cst);
  walk([](ThreadState& thread_state) {
    thread_state.must_check_references.store(true, std::memory_order_relaxed);
  });
  if (sum_and_free(std::move(lock))) return;
  seam::fence_all_threads();
  sum_and_free(std::unique_lock(lock_));
}

void ThreadRegistry::leave_and_check_references(ThreadState& thread_state) noexcept {
  if (library_.inherited()) return;
  const std::shared_ptr<ThreadRegistry> self = shared_from_this();
  std::unique_lock lock(lock_);
  sum_releases(thread_state);
  sum_takes(thread_state);
  if (thread_state.is_fallback) {
    if (engine_ != nullptr) engine_->storage.flush(thread_state.caches);
    fallback_in_use_.store(false, std::memory_order_release);
  }
  free_if_unreferenced(std::move(lock));
}

void ThreadRegistry::sum_releases(ThreadState& thread_state) noexcept {
  const std::uint64_t released = thread_state.references_released.load(std::memory_order_acquire);
  references_ -=
      static_cast<std::int64_t>(released - std::exchange(thread_state.releases_summed, released));
}

void ThreadRegistry::sum_takes(ThreadState& thread_state) noexcept {
  const std::uint64_t taken = thread_state.references_taken.load(std::memory_order_relaxed);
  references_ += static_cast<std::int64_t>(taken - std::exchange(thread_state.takes_summed, taken));
}

// A reference may be taken on one thread and released on another, and a sum that had the release
// without the take would be too low. So the releases are read first. Each of those reads acquires
// every take that came before the release.
void ThreadRegistry::sum_all_references() noexcept {
  walk([this](ThreadState& thread_state) { sum_releases(thread_state); });
  walk([this](ThreadState& thread_state) { sum_takes(thread_state); });
}

// A sum above zero can be trusted: a thread whose release it lacks will come here by the end of its
// call. Any other sum must be made again, as a thread that takes a reference does not report it.
bool ThreadRegistry::is_referenced() noexcept {
  if (references_ > 0) return true;
  sum_all_references();
  return references_ > 0 || fallback_in_use_.load(std::memory_order_acquire);
}

/// Frees the engine if it is unreferenced, and says whether it is gone. The error hook's destructor
/// is user code, so it runs with the lock released.
bool ThreadRegistry::free_if_unreferenced(std::unique_lock<SharedSpinLock> lock) noexcept {
  if (engine_ == nullptr) return true;
  const Stage stage = stage_.load(std::memory_order_relaxed);
  if (stage == Stage::open || stage == Stage::retiring) return false;
  if (stage == Stage::closed && is_referenced() && engine_->driver.expired() &&
      count_live_timers() == 0) {
    stage_.store(Stage::retiring, std::memory_order_relaxed);
    lock.unlock();
    engine_->on_error = nullptr;
    trim(*engine_);
    lock.lock();
    stage_.store(Stage::retired, std::memory_order_relaxed);
  }
  if (is_referenced()) return false;
  const std::unique_ptr<Engine> engine(std::exchange(engine_, nullptr));
  walk([&](ThreadState& thread_state) {
    engine->commands.remove_sender(thread_state.sender);
    delete thread_state.lateness.exchange(nullptr);
  });
  totals_ = nullptr;
  obsolete_.store(true, std::memory_order_relaxed);
  lock.unlock();
  return true;
}

void ThreadRegistry::count_first_run(ThreadState& thread_state, Duration lateness) noexcept {
  if (auto* const own = new (std::nothrow) Lateness) {
    own->count(lateness);
    thread_state.lateness.store(own, std::memory_order_release);
  } else {
    const std::lock_guard lock(lock_);
    Lateness::count_in(totals_->lateness, lateness);
  }
}

Stats ThreadRegistry::stats() const noexcept {
  const std::shared_lock lock(lock_);
  Stats total = *totals_;
  walk([&](const ThreadState& thread_state) { add_counts(thread_state, total); });
  return total;
}

std::size_t ThreadRegistry::live_timers() const noexcept {
  const std::shared_lock lock(lock_);
  return count_live_timers();
}

// Ends are read before adds, so that timers which come and go meanwhile do not hide live ones.
std::size_t ThreadRegistry::count_live_timers() const noexcept {
  std::uint64_t ended = totals_->finished + totals_->cancelled;
  std::uint64_t added = totals_->added;
  walk([&](const ThreadState& thread_state) {
    ended += thread_state.counters.finished.get() + thread_state.counters.cancelled.get();
  });
  walk([&](const ThreadState& thread_state) {
    added += thread_state.counters.added.get() - thread_state.added_before;
  });
  return added > ended ? added - ended : 0;
}

}  // namespace belfry::detail
