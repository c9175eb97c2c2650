#include "drivers/timer_thread.hpp"

#include <algorithm>
#include <chrono>
#include <new>
#include <utility>

#include "admin/stop.hpp"

namespace belfry::detail {
namespace {

/// However much is due, one round in this many files other commands too. Otherwise cancels
/// would never be seen.
constexpr unsigned rounds_between_gaps = seam::tiny_budgets ? 2 : 16;

/// How long to leave a hand-out that has no memory, or after a stop, no room.
constexpr std::chrono::milliseconds retry_delay{1};

/// A timer thread that has not been round for this long is taken to be stuck in a callback.
constexpr std::chrono::seconds stuck_after{1};

/// How long after a rest the timer thread still counts as keeping up.
constexpr std::chrono::milliseconds just_rested{1};

}  // namespace

TimerThread::TimerThread(Engine& engine, WorkerPool* pool, std::function<void(Task)> executor)
    : engine_(engine),
      pool_(pool),
      agenda_(engine),
      intake_(engine, agenda_),
      dispatcher_(engine, agenda_, intake_, pool, std::move(executor)),
      early_wake_(engine, agenda_, pool),
      correction_(engine) {
  engine.has_own_thread = true;
  engine.doorbell.connect(poller_);
}

void TimerThread::allow_spinning() noexcept {
  early_wake_.allow();
  polling_.allow();
  if (pool_ != nullptr) pool_->polling().allow();
}

void TimerThread::run() noexcept {
  agenda_.owner.claim();
  thread_.store(&engine_.library.this_thread(), std::memory_order_relaxed);
  for (unsigned round = 1; !engine_.stopped(); ++round) {
    const Progress runs = hand_out_due(engine_.clocks.read_those_in_use());
    if (runs == Progress::unfinished && round % rounds_between_gaps != 0) continue;
    if (engine_.inert()) break;
    const Progress commands = file_commands();
    if (runs == Progress::unfinished || commands == Progress::unfinished) continue;
    if (poll_for_work()) continue;
    sleep();
  }
  if (!engine_.inert()) hand_out_spared_runs();
  thread_.store(nullptr, std::memory_order_relaxed);
  intake_.requests.meet_all();
}

Progress TimerThread::hand_out_due(const PerClock<Instant>& now) noexcept {
  rounds_.add();
  Progress sweep = Progress::done;
  if (correction_.look()) {
    if (pool_ != nullptr) pool_->wake_if_put_off();  // a sweep runs user code
    sweep = correction_.sweep();
  }
  agenda_.owner.claim();  // user code may have come back on another thread
  Progress runs = Progress::unfinished;
  try {
    Call call(engine_);
    if (!call) return Progress::unfinished;
    engine_.commands.local.drive(call.caller().permit());
    intake_.look(now);
    runs = dispatcher_.hand_out_due(call);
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
  return agenda_.prepare(budget);
}

Progress TimerThread::file_commands() noexcept {
  intake_.look(engine_.clocks.read_those_in_use());
  Budget budget;
  return intake_.file_some(budget);
}

/// Nobody rings meanwhile, as this thread counts as awake. So a wall or boot timer, a stop and a
/// trim wait until the poll is over.
bool TimerThread::poll_for_work() noexcept {
  if (!polling_.is_on()) return false;
  return polling_.poll(agenda_.wake(ClockKind::steady).time(), [this](Instant time) {
    return engine_.commands.marks()[ClockKind::steady] <= time ||
           (pool_ != nullptr && pool_->needs_attention(agenda_));
  });
}

// Whatever a ring can announce is checked again after the alarms are published: see doorbell.hpp.
void TimerThread::sleep() noexcept {
  const Instant start = now();
  rested_at_.set(start);
  Wake wake = agenda_.wake(ClockKind::steady);
  if (wake.time() > start && early_wake_.anticipate(wake, start)) {
    // The last ring's reason is kept even if that timer is gone by now. Otherwise a stream of
    // timers that are cancelled at once would find no alarm set, and ring for each.
    const Instant reason = engine_.doorbell.take_reason();
    const Duration longest_lead = Lead::precise.cap;
    PerClock<Instant> alarms = intake_.announce_sleep(
        {std::min(wake.time(), reason > start + longest_lead ? reason : never),
         agenda_.wake(ClockKind::wall).time(), agenda_.wake(ClockKind::boot).time()},
        longest_lead);
    if (alarms[ClockKind::steady] > start && !engine_.stopped() &&
        (pool_ == nullptr || !pool_->needs_attention(agenda_))) {
      alarms[ClockKind::steady] = early_wake_.begin_sleep(wake, alarms[ClockKind::steady], start);
      poller_->arm(alarms);
      // From here on, a jump of the wall clock ends the wait.
      if (!correction_.look()) wait(start, alarms[ClockKind::steady]);
    }
    engine_.doorbell.awake();
  }
  early_wake_.recall();
}

// A sleep that lasts until its alarm is no reason to poll: the work would have come no sooner. The
// worker's trial begins with this thread's, as each may find work in time only if the other polls.
void TimerThread::wait(Instant start, Instant alarm) noexcept {
  poller_->wait();
  const Instant woke = now();
  rested_at_.set(woke);
  early_wake_.learn(woke);
  const bool begins_trial = woke < alarm && polling_.note_sleep(woke - start);
  if (begins_trial && pool_ != nullptr) pool_->polling().begin_trial();
  if (const Call call(engine_); call) call.caller().counters.wakeups.add();
}

/// For Stop::run_due. The clocks stand still at the stop, so nothing else comes due.
void TimerThread::hand_out_spared_runs() noexcept {
  while (engine_.gate.stage() == StopGate::Stage::reading_clocks) seam::back_off();
  if (engine_.gate.stage() != StopGate::Stage::running_due) return;
  Budget unlimited = Budget::unlimited();
  intake_.file_all(unlimited);
  const auto holds_back = [this](Priority priority) { return agenda_.has_held_back(priority); };
  while (!engine_.inert()) {
    if (hand_out_due(engine_.gate.cutoff()) == Progress::unfinished) continue;
    if (std::ranges::none_of(highest_first, holds_back)) break;
    if (file_commands() == Progress::done) seam::back_off(retry_delay);
  }
  cancel_all_but_spared_runs(engine_);
}

// From user code on the timer thread itself, the agenda is at rest, and nobody else could do it.
bool TimerThread::catch_up() noexcept {
  const DrainRequests::Request request = intake_.requests.make();
  if (thread_.load(std::memory_order_relaxed) == &engine_.library.this_thread()) {
    Budget unlimited = Budget::unlimited();
    intake_.file_all(unlimited);
  }
  std::uint64_t rounds = rounds_.get();
  Instant last_progress = now();
  while (!intake_.requests.is_met(request)) {
    engine_.doorbell.wake_now();
    seam::back_off();
    if (rounds != rounds_.get()) {
      rounds = rounds_.get();
      last_progress = now();
    } else if (now() - last_progress > stuck_after) {
      return false;
    }
  }
  return true;
}

bool TimerThread::show_overdue(const std::function<bool(Claim)>& accept) noexcept {
  const PerClock<Instant> time = engine_.clocks.read_those_in_use();
  const bool sleeps_soundly = engine_.doorbell.undisturbed(time[ClockKind::steady]) &&
                              std::ranges::all_of(all_clocks, [&](auto on) {
                                return time[on] < engine_.doorbell.alarm(on);
                              });
  if (!sleeps_soundly && time[ClockKind::steady] - rested_at_.get() >= just_rested) return false;
  if (const Claim offer = early_wake_.offer()) accept(offer);
  return pool_ == nullptr || pool_->queues().show_oldest(accept);
}

}  // namespace belfry::detail
