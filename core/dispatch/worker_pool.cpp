#include "dispatch/worker_pool.hpp"

#include <algorithm>
#include <limits>

#include "dispatch/early_wake.hpp"
#include "operations/run.hpp"
#include "os/compiler.hpp"

namespace belfry::detail {

BELFRY_HOT Progress WorkerPool::refill_batch(TimerQueue& timer_queue, Priority priority) noexcept {
  Budget budget;
  while (queues_.has_room(priority)) {
    const std::optional<TimerQueue::Candidate> timer =
        timer_queue.first_in_backlog(priority, budget);
    if (!timer) break;
    timer_queue.take(*timer);
    queues_.push(priority, timer->ready_run());
  }
  return budget.progress();
}

void WorkerPool::publish(const TimerQueue& timer_queue, Priority priority, bool behind) noexcept {
  assert(timer_queue.owner.is_this_thread());
  const bool backlog = timer_queue.has_backlog(priority);
  const bool mid_burst =
      behind && !backlog && priority <= Priority::normal && queues_.promises_more(priority);
  const bool news = queues_.publish(priority, behind || backlog);
  if (!news && (deferred_wakeups_ == 0 || !(behind || backlog))) return;
  if (mid_burst && deferred_wakeups_ < most_deferred_wakeups) {
    ++deferred_wakeups_;
  } else {
    wake_sleepers();
  }
}

[[gnu::noinline]] void WorkerPool::wake_sleepers() noexcept {
  deferred_wakeups_ = 0;
  if (sleepers_.load(std::memory_order_seq_cst) == 0) return;
  // The runs are counted first. A poller that has taken one by then has cleared its flag too, and
  // so is not counted on for a second.
  const std::uint64_t waiting = queues_.waiting();
  const bool poller_takes_one = waiting != 0 && one_is_polling_.load(std::memory_order_seq_cst);
  const std::uint64_t taken = queues_.taken();
  if (waiting != 0 && (woken_at_ == never || taken != taken_by_then_)) {
    woken_at_ = engine_.clocks.now(ClockKind::steady);
    taken_by_then_ = taken;
  }
  wake(poller_takes_one ? waiting - 1 : waiting);
}

bool WorkerPool::needs_attention(const TimerQueue& timer_queue) noexcept {
  return std::ranges::any_of(highest_first, [&](Priority priority) {
    return timer_queue.has_backlog(priority) ? queues_.has_room(priority)
                                             : queues_.promises_more(priority);
  });
}

bool WorkerPool::starved() noexcept {
  if (woken_at_ == never) return false;
  const bool answered = queues_.taken() != taken_by_then_;
  if (!answered && engine_.clocks.now(ClockKind::steady) - woken_at_ < longest_wake) return false;
  woken_at_ = never;
  return !answered;
}

bool WorkerPool::has_idle_worker() const noexcept {
  return sleepers_.load(std::memory_order_relaxed) != 0 && queues_.waiting() == 0;
}

void WorkerPool::close() noexcept {
  closed_.store(true, std::memory_order_seq_cst);
  wake(std::numeric_limits<int>::max());
}

void WorkerPool::wake(std::uint64_t workers) noexcept {
  if (workers == 0) return;
  wake_count_.fetch_add(1, std::memory_order_seq_cst);
  seam::wake(wake_count_, static_cast<int>(workers));
}

void WorkerPool::work(EarlyWake& early_wake) noexcept {
  while (!engine_.in_forked_child()) {
    ReadyRun ready = next_run(early_wake);
    if (!ready && polling_.is_on()) {
      poll();
      ready = next_run(early_wake);
    }
    if (!ready) {
      const std::uint32_t wakes_seen = wake_count_.load(std::memory_order_seq_cst);
      const bool closed = closed_.load(std::memory_order_seq_cst);
      sleepers_.fetch_add(1, std::memory_order_seq_cst);
      ready = next_run(early_wake);
      if (!ready && !closed) sleep(wakes_seen);
      sleepers_.fetch_sub(1, std::memory_order_relaxed);  // a stale count only costs a wake-up
      if (!ready && closed) return;
    }
    if (ready) work_from(ready, early_wake);
  }
}

void WorkerPool::poll() noexcept {
  if (one_is_polling_.exchange(true, std::memory_order_seq_cst)) return;
  static_cast<void>(polling_.poll(never, [this](Instant) { return queues_.waiting() != 0; }));
  one_is_polling_.store(false, std::memory_order_seq_cst);
}

void WorkerPool::sleep(std::uint32_t wakes_seen) noexcept {
  const Instant start = read_system_clock(ClockKind::steady);
  seam::wait(wake_count_, wakes_seen);
  polling_.note_sleep(read_system_clock(ClockKind::steady) - start);
}

/// One EngineGuard serves for all the runs, until the queues are empty.
BELFRY_HOT [[gnu::noinline]] void WorkerPool::work_from(ReadyRun first,
                                                        EarlyWake& early_wake) noexcept {
  EngineGuard guard(engine_);
  if (!guard) return;
  for (ReadyRun ready = first; ready; ready = next_run(early_wake)) {
    run(
        guard, {engine_, index_of(ready.key)}, RunKind::call,
        [ready](State state) { return ready.matches(state); }, [](const Snapshot& /*started*/) {});
    if (engine_.in_forked_child()) return;
  }
}

// A short run takes far less time than a cache miss. A timer's slot leads to its side block, and
// that to its rare block, so each is fetched a few runs after the one that names it.
inline void WorkerPool::prefetch_behind(const RunQueues::Popped& popped) noexcept {
  const Storage& storage = engine_.storage;
  const TimerKey far = queues_.peek(popped, 6);
  if (far == TimerKey::none) return;
  os::prefetch(&storage.slots[index_of(far)]);

  const SlotIndex nearer = index_of(queues_.peek(popped, 3));
  if (storage.slots[nearer].traits().may_run_again()) os::prefetch(&storage.repeat_states[nearer]);
  const Block* const block = storage.slots[nearer].block();
  if (block == nullptr) return;
  os::prefetch_whole(*block);

  const Block* const next = storage.slots[index_of(queues_.peek(popped, 1))].block();
  if (next != nullptr && next->rare() != nullptr) os::prefetch_whole(*next->rare());
}

inline ReadyRun WorkerPool::next_run(EarlyWake& early_wake) noexcept {
  const RunQueues::Popped popped = queues_.pop();
  if (popped.wants_refill) engine_.waker.wake_now();
  prefetch_behind(popped);
  if (popped.run) [[likely]]
    return popped.run;
  return early_wake.await_offer();
}

}  // namespace belfry::detail
