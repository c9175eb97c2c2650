#include "dispatch/worker_pool.hpp"

#include <limits>

#include "engine/run.hpp"

namespace belfry::detail {

BELFRY_HOT bool WorkerPool::refill(Agenda& agenda, Priority priority) noexcept {
  if (!agenda.has_held_back(priority)) return true;
  Budget budget;
  for (; !budget.spent() && can_refill(agenda, priority); budget.spend())
    queues_.push(priority, agenda.take_held_back(priority));
  publish(agenda);
  return !budget.spent();
}

// While more of a priority is known to be due, workers leave the lower ones alone.
//
// Workers finish a slice sooner than the timer thread finds the next. Waking them for each would
// cost more than its runs do, so in the middle of a burst they may wait for a few, unless it is of
// a raised priority.
[[gnu::noinline]] void WorkerPool::publish(const Agenda& agenda, Waking waking) noexcept {
  for (const Priority priority : by_urgency) {
    const bool mid_burst = queues_.promises_more(priority) && agenda.behind(priority) &&
                           !agenda.has_held_back(priority);
    if (!queues_.publish(priority, agenda.has_held_back(priority) || agenda.behind(priority)))
      continue;
    if (!mid_burst || priority > Priority::normal) waking = Waking::now;
    wake_put_off_ = larger(wake_put_off_, 1U);
  }
  if (wake_put_off_ == 0) return;
  ++wake_put_off_;
  if (waking == Waking::soon && wake_put_off_ <= most_put_off) return;
  wake_put_off_ = 0;
  if (sleepers_.load(std::memory_order_seq_cst) == 0) return;
  const std::uint64_t waiting = queues_.waiting();
  const std::uint64_t taken = queues_.taken();
  if (waiting != 0 && (woken_at_ == never || taken != taken_by_then_)) {
    woken_at_ = engine_.clocks.now(ClockKind::steady);
    taken_by_then_ = taken;
  }
  wake(waiting);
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

void WorkerPool::offer(DueRun run, Lead& lead) noexcept {
  offered_deadline_.store(run.deadline, std::memory_order_relaxed);
  offered_sleep_.store(engine_.doorbell.latest_sleep(), std::memory_order_relaxed);
  offered_lead_.store(&lead, std::memory_order_relaxed);
  offered_key_.store(run.key, std::memory_order_seq_cst);
  wake(1);
}

void WorkerPool::close() noexcept {
  closed_.store(true, std::memory_order_seq_cst);
  wake(std::numeric_limits<int>::max());
}

void WorkerPool::wake(std::uint64_t workers) noexcept {
  if (workers == 0) return;
  news_.fetch_add(1, std::memory_order_seq_cst);
  seam::wake(news_, static_cast<int>(workers));
}

void WorkerPool::work() noexcept {
  while (!engine_.inert()) {
    std::optional<DueRun> run = next_run();
    if (!run) {
      const std::uint32_t news = news_.load(std::memory_order_seq_cst);
      const bool closed = closed_.load(std::memory_order_seq_cst);
      sleepers_.fetch_add(1, std::memory_order_seq_cst);
      run = next_run();
      if (!run && !closed) seam::wait(news_, news);
      sleepers_.fetch_sub(1, std::memory_order_relaxed);  // a stale count only costs a wake-up
      if (!run && closed) return;
    }
    if (run) detail::run(engine_, *run);
  }
}

inline std::optional<DueRun> WorkerPool::next_run() noexcept {
  const RunQueues::Popped popped = queues_.pop();
  if (popped.wants_refill) engine_.doorbell.wake_now();
  if (popped.soon != TimerKey::none) os::prefetch(&engine_.storage.slots[index_of(popped.soon)]);
  return popped.run ? popped.run : await_offer();
}

// A newer offer may overwrite the deadline between the two reads. That is harmless: a claim starts
// a timer only if it is Ready with that very deadline, and the wait is for that deadline.
std::optional<DueRun> WorkerPool::await_offer() noexcept {
  if (offered_key_.load(std::memory_order_seq_cst) == TimerKey::none) return std::nullopt;
  const DueRun run{offered_key_.exchange(TimerKey::none, std::memory_order_acquire),
                   offered_deadline_.load(std::memory_order_relaxed)};
  if (run.key == TimerKey::none) return std::nullopt;

  // An offer holds for one sleep. By the next, the run may be Ready again, and behind another.
  const Doorbell::Sleep sleep = offered_sleep_.load(std::memory_order_relaxed);
  const auto holds = [&](Instant now) { return engine_.doorbell.undisturbed(now, sleep); };
  Instant now = engine_.clocks.now(ClockKind::steady);
  offered_lead_.load(std::memory_order_relaxed)->observe(run.deadline - now);
  while (now < run.deadline && holds(now)) {
    seam::spin();
    now = engine_.clocks.now(ClockKind::steady);
  }
  return now >= run.deadline && holds(now) ? std::optional(run) : std::nullopt;
}

}  // namespace belfry::detail
