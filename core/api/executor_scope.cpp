// An add can race the end of its executor's scope. The add makes its scheduler known, publishes its
// timer, and then reads `ended_`. The end sets `ended_`, and then sweeps the known schedulers. All
// of that is sequentially consistent, so at least one of the two cancels the timer.

#include <belfry/detail/executor_scope.hpp>
#include <belfry/detail/hold.hpp>
#include <utility>

#include "timer/cancel.hpp"
#include "timer/wait.hpp"

namespace belfry::detail {

struct ExecutorScope::KnownScheduler {
  KnownScheduler* const next;
  std::atomic<Serial> serial{Serial::none};
  Hold engine;  // under the mutex
};

ExecutorScope::~ExecutorScope() {
  for (const KnownScheduler* known = schedulers_.load(); known != nullptr;) {
    delete std::exchange(known, known->next);
  }
}

bool ExecutorScope::knows(const Engine& engine) const noexcept {
  const KnownScheduler* known = schedulers_.load();
  while (known != nullptr && known->serial.load() != engine.serial) known = known->next;
  return known != nullptr;
}

// The entry of a scheduler that is gone is used again, so the list stays as short as it can.
void ExecutorScope::meet(Engine& engine) {
  if (knows(engine)) [[likely]]
    return;
  Hold former;  // released after the mutex, as that may run user code
  const std::lock_guard lock(mutex_);
  if (knows(engine)) return;
  KnownScheduler* entry = schedulers_.load();
  while (entry != nullptr && !entry->engine->driver.expired()) entry = entry->next;
  if (entry == nullptr)
    schedulers_.store(entry = new KnownScheduler{schedulers_.load(), Serial::none, Hold()});
  former = std::exchange(entry->engine, Hold(engine));
  entry->serial.store(engine.serial);
}

void ExecutorScope::end_timers() noexcept {
  ended_.store(true);
  for (const KnownScheduler* known = schedulers_.load(); known != nullptr; known = known->next) {
    std::unique_lock lock(mutex_);
    const Hold engine(*known->engine);
    lock.unlock();
    sweep(*engine);
  }
}

// If the scope that is read is a later timer's, the cancel finds this one gone: see slot.hpp. The
// sweep also waits for the timers that another thread is ending.
void ExecutorScope::sweep(Engine& engine) const noexcept {
  Call call(engine);
  if (!call) return;
  engine.storage.for_each_slot([&](SlotIndex index, Slot& slot) {
    const Snapshot timer(engine, index, slot);
    if (!timer.state.is(Phase::free) && timer.traits.route() == Route::executor &&
        engine.storage.scopes[index].get() == this) {
      cancel(call, timer.key());
      wait_for_end(call, timer.key());
    }
    return !engine.inert();
  });
}

}  // namespace belfry::detail
