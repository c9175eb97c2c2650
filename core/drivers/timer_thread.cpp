#include "drivers/timer_thread.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

namespace belfry::detail {
namespace {

using Backlog = Dispatcher::Backlog;
using Phase = StopGate::Phase;
constexpr ClockKind steady = ClockKind::steady;

/// How long to leave a hand-out that failed for lack of memory.
constexpr std::chrono::milliseconds retry_delay{1};

/// Unless a timer is precise, only a sleep of this many leads is cut short. That keeps dense timers
/// from turning the lead into a permanent spin.
constexpr int leads_in_a_long_sleep = 4;

}  // namespace

TimerThread::TimerThread(Engine& engine, std::shared_ptr<os::Poller> poller, Dispatcher& dispatcher,
                         WorkerPool* pool)
    : engine_(engine),
      poller_(std::move(poller)),
      dispatcher_(dispatcher),
      pool_(pool),
      agenda_(engine.slots(), engine.commands(), engine.clocks()) {}

void TimerThread::run() noexcept {
  while (!engine_.inert()) {
    engine_.doorbell().awake();
    if (lent_) agenda_.recall(*std::exchange(lent_, std::nullopt));
    const Phase phase = engine_.gate().phase();  // first: this round must cover a stop's cutoff
    if (phase == Phase::cancelling) return;
    agenda_.round();
    if (phase == Phase::running_due) agenda_.collect(engine_.gate().cutoff());  // clocks go back
    const Backlog backlog = dispatcher_.dispatch(agenda_);
    if (phase == Phase::running_due && backlog == Backlog::none) return;
    if (backlog != Backlog::go_round) rest(backlog, phase);
  }
}

/// Sleeps, unless there turns out to be more to do. This is the timer thread's half of the
/// handshake in doorbell.hpp: whatever a ring can announce is checked again after the alarms are
/// published.
void TimerThread::rest(Backlog backlog, Phase phase) noexcept {
  const Instant start = now();
  if (!anticipate(start)) return;
  PerClock<Instant> alarms = choose_alarms(backlog, start);
  if (alarms[steady] <= start) return;

  engine_.doorbell().sleep_until(alarms);
  if (engine_.gate().phase() != phase) return;
  agenda_.drain();
  if (backlog == Backlog::will_ring && dispatcher_.dispatch(agenda_) != backlog) return;

  const PerClock<Instant> wakes = agenda_.wake_times();
  for (const ClockKind clock : all_clocks) alarms[clock] = std::min(alarms[clock], wakes[clock]);
  if (lent_) {
    if (!comes_first(*lent_, alarms)) return;
    pool_->offer(*lent_, lead_for(anticipated_));
  }
  sleep_until(alarms);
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
  if (pool_->has_idle_worker()) lent_ = agenda_.lend(wake.time());
  return true;
}

/// The last ring's reason is kept even if that timer is gone by now. Otherwise a stream of timers
/// that are cancelled at once would find no alarm set, and ring for each.
PerClock<Instant> TimerThread::choose_alarms(Backlog backlog, Instant now) noexcept {
  PerClock<Instant> alarms = agenda_.wake_times();
  const Instant reason = engine_.doorbell().take_reason();
  if (reason > now + Lead::precise.cap) alarms[steady] = std::min(alarms[steady], reason);
  if (backlog == Backlog::retry_soon) alarms[steady] = std::min(alarms[steady], now + retry_delay);
  return alarms;
}

bool TimerThread::comes_first(DueRun run, const PerClock<Instant>& alarms) const noexcept {
  return std::ranges::all_of(all_clocks, [&](ClockKind clock) {
    if (alarms[clock] == never) return true;
    const When due{run.deadline.time_since_epoch(), steady, false};
    return engine_.clocks().convert(due, clock) < alarms[clock];
  });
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
  poller_->wait();
  engine_.count_wakeup();

  // With a pool, the worker that takes the offer reports, unless it is too late to make one.
  if (!early) return;
  const Instant woke = now();
  if (woke >= (pool_ != nullptr ? wake.time() : alarms[steady])) lead.observe(wake.time() - woke);
}

}  // namespace belfry::detail
