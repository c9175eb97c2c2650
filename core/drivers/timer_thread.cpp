#include "drivers/timer_thread.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "os/waiting.hpp"

namespace belfry::detail {
namespace {

constexpr ClockKind steady = ClockKind::steady;

/// How long to leave a hand-out that failed for lack of memory.
constexpr std::chrono::milliseconds retry_delay{1};

/// Unless a timer is precise, only a sleep of this many leads is cut short. That keeps dense timers
/// from turning the lead into a permanent spin.
constexpr int leads_in_a_long_sleep = 4;

}  // namespace

TimerThread::TimerThread(Engine& engine, std::shared_ptr<os::Poller> poller, WorkerPool* pool,
                         std::function<void(Task)> executor)
    : engine_(engine),
      poller_(std::move(poller)),
      pool_(pool),
      agenda_(engine),
      dispatcher_(engine, agenda_, pool, std::move(executor)),
      correction_(engine) {
  engine.stamps_coarse_timers = true;
}

void TimerThread::run() noexcept {
  thread_.store(&engine_.library.this_thread(), std::memory_order_relaxed);
  serve_until_stopped();
  thread_.store(nullptr, std::memory_order_relaxed);
  catch_up_.answer_all();
}

void TimerThread::serve_until_stopped() noexcept {
  bool last_runs = false;
  while (!engine_.inert()) {
    engine_.doorbell.awake();
    if (lent_) agenda_.recall(*std::exchange(lent_, std::nullopt));
    const StopGate::Phase phase = engine_.gate.phase();
    if (phase == StopGate::Phase::cancelling) return;
    if (phase == StopGate::Phase::running_due && !std::exchange(last_runs, true)) begin_last_runs();
    // After an early wake-up nothing is due yet, and `rest` drains anyway.
    const Next next = std::exchange(woke_to_lend_, false) && !last_runs ? Next::rest : round();
    if (last_runs && next == Next::rest && !holds_runs_back()) return;
    if (next == Next::rest) rest(phase);
    if (next == Next::go_round && pool_ != nullptr && pool_->starved()) seam::back_off();
    if (next == Next::retry_soon) os::nap(retry_delay);
  }
}

// A lower priority is reached only when nothing higher is left to hand out.
TimerThread::Next TimerThread::round() noexcept {
  const bool corrected = correction_.look();
  if (corrected && pool_ != nullptr) pool_->publish(agenda_);  // a sweep runs user code
  bool more = corrected && correction_.sweep();
  const std::uint64_t requests = catch_up_.begin_round();
  const Reading reading{engine_.clocks.read_those_in_use(), requests};
  if (catch_up_.is_new(requests)) more |= !work_on_catching_up(reading);
  for (const Priority priority : by_urgency) {
    const bool drained = agenda_.drain(priority, &reading);
    Budget budget;
    const bool collected = agenda_.collect(priority, budget);
    const bool refilled = pool_ == nullptr || pool_->refill(agenda_, priority);
    const Dispatcher::Outcome outcome = dispatcher_.dispatch(priority);
    if (outcome == Dispatcher::Outcome::no_memory) return Next::retry_soon;
    if (!drained || !collected || outcome == Dispatcher::Outcome::look_again) return Next::go_round;
    more |= !agenda_.prepare(priority, reading.time, budget) || !refilled;
  }
  return more ? Next::go_round : Next::rest;
}

/// A slice for every priority, since a busy round may never reach the lowest. True when done.
bool TimerThread::work_on_catching_up(const Reading& reading) noexcept {
  for (const Priority priority : by_urgency) agenda_.drain(priority, &reading);
  const std::uint64_t met = agenda_.caught_up_to();
  if (catch_up_.is_new(met)) {
    agenda_.shrink();
    catch_up_.answer(met);
  }
  return met == reading.catch_up_requests;
}

void TimerThread::begin_last_runs() noexcept {
  const Reading reading{engine_.clocks.now(), catch_up_.begin_round()};
  agenda_.drain_all(&reading);
  agenda_.keep_due_until(engine_.gate.cutoff()[ClockKind::wall]);
}

bool TimerThread::holds_runs_back() const noexcept {
  return std::ranges::any_of(by_urgency,
                             [this](Priority priority) { return agenda_.has_held_back(priority); });
}

// From user code on the timer thread itself, the agenda is at rest, and nobody else could.
bool TimerThread::catch_up() noexcept {
  if (thread_.load(std::memory_order_relaxed) != &engine_.library.this_thread()) {
    return catch_up_.request(engine_);
  }
  agenda_.drain_all(nullptr);
  agenda_.shrink();
  return true;
}

/// Sleeps, unless there turns out to be more to do. This is the timer thread's half of the
/// handshake in doorbell.hpp: whatever a ring can announce is checked again after the alarms are
/// published.
void TimerThread::rest(StopGate::Phase phase) noexcept {
  const Instant start = now();
  rested_at_.set(start);
  if (!anticipate(start)) return;
  PerClock<Instant> alarms = choose_alarms(start);
  if (alarms[steady] <= start) return;

  const PerClock<Instant> loan = lent_ ? on_each_clock(lent_->deadline) : PerClock<Instant>{};
  if (lent_) engine_.doorbell.announce_loan(loan);
  engine_.doorbell.sleep_until(alarms, start);
  if (engine_.gate.phase() != phase) return;
  if (!agenda_.drain_all(nullptr, [this](Priority next) { return may_drain(next); })) return;
  if (pool_ != nullptr) pool_->publish(agenda_);  // cancels may have taken all that was held back
  for (const Priority priority : by_urgency) {
    if (pool_ != nullptr && pool_->can_refill(agenda_, priority)) return;
  }

  const PerClock<Instant> wakes = agenda_.wake_times();
  for (const ClockKind clock : all_clocks) alarms[clock] = std::min(alarms[clock], wakes[clock]);
  if (lent_) {
    if (!comes_first(loan, alarms)) return;
    pool_->offer(*lent_, lead_for(anticipated_));
  }
  sleep_until(alarms);
}

/// The look for due work between the slices of the last drain before a sleep. A lent run that
/// has come due would have to wait for the commands of its own priority in a round as well.
bool TimerThread::may_drain(Priority priority) const noexcept {
  const PerClock<Instant> time = engine_.clocks.read_those_in_use();
  if (lent_ && lent_->deadline <= time[steady] && priority < lent_priority_) return false;
  return engine_.doorbell.undisturbed(time[steady]) &&
         std::ranges::all_of(
             all_clocks, [&](ClockKind clock) { return time[clock] < agenda_.wake(clock).time(); });
}

/// Deals with a deadline that is less than a lead away: lends its run, to be offered to a worker,
/// or returns false so that this thread goes round until it is due.
bool TimerThread::anticipate(Instant now) noexcept {
  if (!may_spin_.load(std::memory_order_relaxed)) return true;
  const Wake wake = agenda_.wake(steady);
  if (wake != anticipated_ && !wake.precise()) return true;
  if (wake.time() - now > lead_for(wake).get()) return true;
  anticipated_ = wake;
  if (pool_ == nullptr) return false;
  if (!pool_->has_idle_worker()) return true;
  const Agenda::Loan loan = agenda_.lend(wake.time());
  lent_ = loan.run;
  lent_priority_ = loan.priority;
  return !loan.routed_elsewhere;
}

/// The last ring's reason is kept even if that timer is gone by now. Otherwise a stream of timers
/// that are cancelled at once would find no alarm set, and ring for each. For the same reason naps
/// stay short until one passes with no coarse add.
PerClock<Instant> TimerThread::choose_alarms(Instant now) noexcept {
  PerClock<Instant> alarms = agenda_.wake_times();
  const auto wake_by = [&](Instant time) { alarms[steady] = std::min(alarms[steady], time); };
  if (const Instant reason = engine_.doorbell.take_reason(); reason > now + Lead::precise.cap)
    wake_by(reason);
  nap_end_ =
      std::min(nap_end_ > now ? nap_end_ : never, plus(now, engine_.doorbell.take_nap_wanted()));
  wake_by(nap_end_);
  return alarms;
}

/// A steady time, on the other two clocks as well. It errs late.
PerClock<Instant> TimerThread::on_each_clock(Instant time) const noexcept {
  const When when{time.time_since_epoch(), steady, false};
  return {time, engine_.clocks.convert(when, ClockKind::wall),
          engine_.clocks.convert(when, ClockKind::boot)};
}

/// The alarms alone would not do, as they leave room for slack.
bool TimerThread::comes_first(const PerClock<Instant>& deadline,
                              const PerClock<Instant>& alarms) noexcept {
  const auto sooner = [&](ClockKind clock) {
    return alarms[clock] == never || deadline[clock] < alarms[clock];
  };
  return std::ranges::all_of(all_clocks, sooner) && agenda_.has_none_due_by(deadline);
}

void TimerThread::sleep_until(PerClock<Instant> alarms) noexcept {
  const Duration length = alarms[steady] - now();
  if (length <= Duration::zero()) return;

  const Wake wake = agenda_.wake(steady);
  Lead& lead = lead_for(wake);
  const bool early = may_spin_.load(std::memory_order_relaxed) && wake.time() == alarms[steady] &&
                     wake.time() != never &&
                     length > lead.get() * (wake.precise() ? 1 : leads_in_a_long_sleep);
  anticipated_ = early ? wake : Wake::none();
  if (early) alarms[steady] -= lead.get();

  poller_->arm(alarms);
  if (correction_.look()) return;  // from here on, a step of the wall clock ends the wait
  poller_->wait();
  CallGuard(engine_, Held::yes).caller().counters.wakeups.add();
  const Instant woke = now();
  rested_at_.set(woke);

  // With a pool, the worker that takes the offer reports, unless it is too late to make one.
  if (!early) return;
  woke_to_lend_ = pool_ != nullptr && alarms[steady] <= woke && woke < wake.time();
  if (woke >= (pool_ != nullptr ? wake.time() : alarms[steady])) lead.observe(wake.time() - woke);
}

}  // namespace belfry::detail
