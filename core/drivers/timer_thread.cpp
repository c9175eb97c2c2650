#include "drivers/timer_thread.hpp"

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

#include "operations/stop.hpp"

namespace belfry::detail {
namespace {

/// However much is due, one iteration in this many reads the other commands too. Otherwise cancels
/// would never be seen.
constexpr unsigned iterations_between_reads = seam::tiny_budgets ? 2 : 16;

/// How long to wait before retrying a dispatch that had no memory or, after a stop, no room.
constexpr std::chrono::milliseconds retry_delay{1};

/// A timer thread that begins no iteration for this long is taken to be stuck in a callback.
constexpr std::chrono::seconds stuck_after{1};

/// How long after a rest the timer thread still counts as keeping up.
constexpr std::chrono::milliseconds recently_idle{1};

}  // namespace

TimerThread::TimerThread(Engine& engine, WorkerPool* pool, std::function<void(Task)> executor)
    : engine_(engine),
      pool_(pool),
      timer_queue_(engine),
      reader_(engine, timer_queue_),
      dispatcher_(engine, timer_queue_, reader_, pool, std::move(executor)),
      early_wake_(engine, timer_queue_, pool),
      correction_(engine) {
  engine.has_own_thread = true;
  engine.waker.connect(poller_);
}

void TimerThread::allow_spinning() noexcept {
  early_wake_.allow();
  polling_.allow();
  if (pool_ != nullptr) pool_->polling().allow();
}

void TimerThread::run() noexcept {
  timer_queue_.owner.claim();
  thread_.store(&engine_.library.this_thread(), std::memory_order_relaxed);
  for (unsigned iteration = 1; !engine_.stopped(); ++iteration) {
    const Progress runs = dispatch_due(engine_.clocks.read_those_in_use());
    if (runs == Progress::unfinished && iteration % iterations_between_reads != 0) continue;
    if (engine_.in_forked_child()) break;
    const Progress commands = read_commands();
    if (runs == Progress::unfinished || commands == Progress::unfinished) continue;
    if (poll_for_work()) continue;
    sleep();
  }
  if (!engine_.in_forked_child()) dispatch_spared_runs();
  thread_.store(nullptr, std::memory_order_relaxed);
  reader_.requests.fulfil_all();
}

Progress TimerThread::dispatch_due(const PerClock<Instant>& now) noexcept {
  iterations_.add();
  Progress sweep = Progress::done;
  if (correction_.check()) {
    if (pool_ != nullptr) pool_->wake_if_deferred();  // a sweep runs user code
    sweep = correction_.sweep();
  }
  timer_queue_.owner.claim();  // user code may have come back on another thread
  Progress runs = Progress::unfinished;
  try {
    EngineGuard guard(engine_);
    if (!guard) return Progress::unfinished;
    engine_.commands.local.drive(guard.thread_state().permit());
    reader_.set_time(now);
    runs = dispatcher_.dispatch_due(guard);
  } catch (const std::bad_alloc&) {
    seam::back_off(retry_delay);
    return Progress::unfinished;
  }
  if (sweep == Progress::unfinished || runs == Progress::unfinished) {
    if (pool_ != nullptr && pool_->starved()) seam::back_off();
    return Progress::unfinished;
  }
  // Timers that are about to come due count as due work.
  Budget budget;
  return timer_queue_.cascade_ahead(budget);
}

Progress TimerThread::read_commands() noexcept {
  reader_.set_time(engine_.clocks.read_those_in_use());
  Budget budget;
  return reader_.read_some(budget);
}

/// Producers send no wake-up during a poll, as this thread counts as awake. So a wall or boot
/// timer, a stop and a trim wait until the poll is over.
bool TimerThread::poll_for_work() noexcept {
  if (!polling_.is_on()) return false;
  return polling_.poll(timer_queue_.wakeup(ClockKind::steady).time(), [this](Instant time) {
    return engine_.commands.earliest_queued()[ClockKind::steady] <= time ||
           (pool_ != nullptr && pool_->needs_attention(timer_queue_));
  });
}

// Until the wake-up times are published, nobody wakes this thread. So whatever it could be woken
// for is checked again after that: see commands/waker.hpp.
void TimerThread::sleep() noexcept {
  const Instant start = now();
  last_idle_at_.set(start);
  Wakeup wakeup = timer_queue_.wakeup(ClockKind::steady);
  if (wakeup.time() > start && early_wake_.anticipate(wakeup, start)) {
    // The time that the last wake-up was for is kept even if that timer is gone by now. Otherwise a
    // stream of timers that are cancelled at once would find no wake-up time set, and each would
    // wake this thread.
    const Instant reason = engine_.waker.take_reason();
    const Duration longest_lead = Lead::precise.cap;
    PerClock<Instant> wakeup_times = reader_.announce_sleep(
        {std::min(wakeup.time(), reason > start + longest_lead ? reason : never),
         timer_queue_.wakeup(ClockKind::wall).time(), timer_queue_.wakeup(ClockKind::boot).time()},
        longest_lead);
    if (wakeup_times[ClockKind::steady] > start && !engine_.stopped() &&
        (pool_ == nullptr || !pool_->needs_attention(timer_queue_))) {
      wakeup_times[ClockKind::steady] =
          early_wake_.begin_sleep(wakeup, wakeup_times[ClockKind::steady], start);
      poller_->arm(wakeup_times);
      // From here on, a jump of the wall clock ends the wait.
      if (!correction_.check()) wait(start, wakeup_times[ClockKind::steady]);
    }
    engine_.waker.awake();
  }
  early_wake_.recall();
}

// A sleep that lasts until its wake-up time is no reason to poll: the work would have come no
// sooner. The worker's trial begins with this thread's, as each may find work in time only if the
// other polls.
void TimerThread::wait(Instant start, Instant wakeup_time) noexcept {
  poller_->wait();
  const Instant woke = now();
  last_idle_at_.set(woke);
  early_wake_.learn(woke);
  const bool begins_trial = woke < wakeup_time && polling_.note_sleep(woke - start);
  if (begins_trial && pool_ != nullptr) pool_->polling().begin_trial();
  if (const EngineGuard guard(engine_); guard) guard.thread_state().counters.wakeups.add();
}

/// Dispatches the runs that Stop::run_due spares. It uses the clock readings of the stop, so
/// nothing else comes due.
void TimerThread::dispatch_spared_runs() noexcept {
  while (engine_.stop_state.stage() == StopState::Stage::reading_clocks) seam::back_off();
  if (engine_.stop_state.stage() != StopState::Stage::running_due) return;
  Budget unlimited = Budget::unlimited();
  reader_.read_all(unlimited);
  const auto has_backlog = [this](Priority priority) { return timer_queue_.has_backlog(priority); };
  while (!engine_.in_forked_child()) {
    if (dispatch_due(engine_.stop_state.cutoff()) == Progress::unfinished) continue;
    if (std::ranges::none_of(highest_first, has_backlog)) break;
    if (read_commands() == Progress::done) seam::back_off(retry_delay);
  }
  cancel_all_but_spared_runs(engine_);
}

// User code on the timer thread itself may call this. Nobody else could read the commands then, and
// the timer queue is at rest, so it reads them itself.
bool TimerThread::catch_up() noexcept {
  const DrainRequests::Request request = reader_.requests.make();
  if (thread_.load(std::memory_order_relaxed) == &engine_.library.this_thread()) {
    Budget unlimited = Budget::unlimited();
    reader_.read_all(unlimited);
  }
  std::uint64_t iterations = iterations_.get();
  Instant last_progress = now();
  while (!reader_.requests.is_fulfilled(request)) {
    engine_.waker.wake_now();
    seam::back_off();
    if (iterations != iterations_.get()) {
      iterations = iterations_.get();
      last_progress = now();
    } else if (now() - last_progress > stuck_after) {
      return false;
    }
  }
  return true;
}

bool TimerThread::show_overdue(const std::function<bool(ReadyRun)>& accept) noexcept {
  const PerClock<Instant> time = engine_.clocks.read_those_in_use();
  const bool sleeps_soundly = engine_.waker.undisturbed(time[ClockKind::steady]) &&
                              std::ranges::all_of(all_clocks, [&](auto on) {
                                return time[on] < engine_.waker.wakeup_time(on);
                              });
  if (!sleeps_soundly && time[ClockKind::steady] - last_idle_at_.get() >= recently_idle)
    return false;
  if (const ReadyRun offer = early_wake_.offer()) accept(offer);
  return pool_ == nullptr || pool_->queues().show_oldest(accept);
}

}  // namespace belfry::detail
