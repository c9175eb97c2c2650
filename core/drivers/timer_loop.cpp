#include <algorithm>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <limits>
#include <utility>

#include "dispatch/dispatch.hpp"
#include "drivers/threadless.hpp"
#include "os/compiler.hpp"
#include "os/poller.hpp"
#include "time/clock_estimate.hpp"

namespace belfry {
namespace detail {

/// A *turn* is one call of run_due or take_due. Between turns the host's event loop is the sleeping
/// timer thread of commands/waker.hpp, and `fd` is what wakes it. Until somebody asks for that
/// descriptor nobody can be waiting on it, so it is left alone.
class Loop final : public Threadless, public std::enable_shared_from_this<Loop> {
 public:
  Loop(Engine& engine, const Options& options) : Threadless(engine, options) {
    engine.waker.connect(poller_);
  }

  [[nodiscard]] int fd() noexcept {
    if (watched_.load(std::memory_order_acquire)) return poller_->fd();
    if (const EngineGuard guard(*engine_); guard && !engine_->stop_state.requested()) {
      const std::lock_guard lock(timer_queue_lock_);
      if (engine_->commands.local.has_holder()) drive(guard);
      reader_.set_time(engine_->clocks.read_those_in_use());
      Budget commands(commands_in_a_call);
      park(reader_.read_all(commands));
      if (correction_.check()) engine_->waker.wake_now();
      watched_.store(true, std::memory_order_release);  // so that whoever sees it finds it armed
    }
    return poller_->fd();
  }

  /// Dispatches up to `max` of the runs that are due at the call, and returns the number for
  /// run_due. With `out`, it does the same for take_due.
  BELFRY_HOT std::size_t turn(std::size_t max, std::vector<Task>* out) {
    std::shared_ptr<Loop> self;  // taken only before user code, which may destroy the loop
    PerClock<Instant> estimate = clock_estimate_.read(engine_->clocks);
    if (correction_.check(estimate) && !engine_->stopped()) [[unlikely]] {
      self = shared_from_this();
      correction_.sweep();
      estimate = engine_->clocks.now();
    }
    EngineGuard guard(*engine_);
    if (!guard || engine_->stop_state.requested()) return 0;
    ++turns_;
    Turn turn{guard, std::unique_lock(timer_queue_lock_), turns_, max, out};
    drive(guard);
    reader_.set_time(estimate);
    if (reader_.has_overdue() || timer_queue_.may_have_due()) {
      self = shared_from_this();
      if (!engine_->clocks.steady_only()) reader_.set_time(engine_->clocks.now());
      dispatch_due(turn);
      if (engine_->stopped()) return turn.count;
      reader_.set_time(engine_->clocks.read_those_in_use());
    }
    const Progress commands = reader_.read_all(turn.commands);
    Budget budget;
    timer_queue_.cascade_ahead(budget);
    if (!watched_.load(std::memory_order_relaxed)) return turn.count;
    park(commands);
    // Now that the timerfd is armed, a later jump of the wall clock makes the descriptor readable.
    if (correction_.check(clock_estimate_.recent(engine_->clocks))) engine_->waker.wake_now();
    return turn.count;
  }

  BELFRY_HOT [[gnu::noinline]] std::optional<Duration> next_due() noexcept {
    const EngineGuard guard(*engine_, EngineGuard::AtEntry{});
    if (!guard || engine_->stop_state.requested()) return std::nullopt;
    const PerClock<Instant> estimate = clock_estimate_.read(engine_->clocks);
    if (correction_.check(estimate)) return Duration::zero();
    const std::lock_guard lock(timer_queue_lock_);
    drive(guard);
    reader_.set_time(estimate);
    Budget commands(commands_in_a_call);
    if (reader_.read_all(commands) == Progress::unfinished) return Duration::zero();
    return timer_queue_.time_to_next(Budget());
  }

 private:
  /// The most commands that one call reads. A turn without a `max` also reads all that may be due.
  static constexpr std::size_t commands_in_a_call = 3072;
  /// What run_due may spend for each run that it is allowed: enough for a timer's way down the
  /// wheel.
  static constexpr std::size_t steps_for_a_run = seam::tiny_budgets ? 1 : 8;
  static constexpr std::size_t endless = std::numeric_limits<std::size_t>::max() / 2;

  struct Turn {
    EngineGuard& guard;
    std::unique_lock<TimerQueueLock> lock;
    std::uint64_t number;
    std::size_t max;
    std::vector<Task>* out;
    std::size_t count = 0;
    Budget commands{commands_in_a_call};
  };

  // A callback may poll the descriptor, and run the loop again. So that is readable while callbacks
  // run, and the inner turn parks it as any other would.
  BELFRY_HOT [[gnu::noinline]] void dispatch_due(Turn& turn) {
    if (watched_.load(std::memory_order_relaxed)) {
      engine_->waker.awake();
      poller_->wake();
    }
    const PerClock<Instant> start = timer_queue_.now();
    const bool bounded = turn.max <= endless / steps_for_a_run;
    Budget budget(bounded ? steps_per_batch + turn.max * steps_for_a_run : endless);
    for (const Priority priority : highest_first) {
      Budget unlimited = Budget::unlimited();
      const Progress commands = reader_.read_overdue(priority, bounded ? turn.commands : unlimited);
      PerClock<Instant> dispatch_limit = reader_.dispatch_limit(priority);
      for (const ClockKind clock : all_clocks)
        dispatch_limit[clock] = std::min(dispatch_limit[clock], start[clock]);
      reader_.earliest_read = on_all_clocks(never);
      while (turn.count < turn.max) {
        std::optional<TimerQueue::Candidate> timer =
            timer_queue_.first_due(priority, dispatch_limit, budget);
        if (!timer) break;
        deliver(turn, *timer);
        if (engine_->stopped() || is_overtaken(turn, start)) return;
      }
      if (commands == Progress::unfinished || budget.spent() || turn.count == turn.max) return;
    }
  }

  void deliver(Turn& turn, TimerQueue::Candidate& timer) {
    std::vector<Task>* const out = turn.out;
    if (out == nullptr || timer.traits.dispatch_target() != DispatchTarget::scheduler_default) {
      const bool done = dispatch(turn.guard, timer_queue_, timer, [&] { turn.lock.unlock(); });
      if (done && out == nullptr) ++turn.count;
      if (!turn.lock.owns_lock() && !engine_->in_forked_child()) turn.lock.lock();
      return;
    }
    if (out->size() == out->capacity()) out->reserve(out->size() * 2 + 1);
    if (std::optional<Task> task = take_as_task(turn.guard, timer_queue_, timer)) {
      out->push_back(std::move(*task));
      ++turn.count;
    }
  }

  /// A callback that calls the loop may have put back in the timer queue a timer that has run in
  /// this turn, and is due again. No timer may run twice in a turn, so the turn ends there.
  [[nodiscard]] bool is_overtaken(const Turn& turn, const PerClock<Instant>& start) const noexcept {
    const auto was_read = [&](ClockKind on) { return reader_.earliest_read[on] <= start[on]; };
    return turn.number != turns_ || was_read(ClockKind::steady) || was_read(ClockKind::wall) ||
           was_read(ClockKind::boot);
  }

  /// Makes the descriptor readable when the next turn is needed, and not before.
  [[gnu::noinline]] void park(Progress commands) noexcept {
    const PerClock<Instant>& now = timer_queue_.now();
    poller_->clear(now);
    const PerClock<Instant> wakeup_times =
        reader_.announce_sleep(timer_queue_.exact_wakeup_times(Budget()), Duration::zero());
    const auto is_due = [&](ClockKind clock) { return wakeup_times[clock] <= now[clock]; };
    const bool due = commands == Progress::unfinished || std::ranges::any_of(all_clocks, is_due);
    // A timerfd that is armed in the past is readable only a moment later, but a wake-up makes the
    // descriptor readable at once.
    if (due) {
      engine_->waker.wake_now();
    } else {
      poller_->arm(wakeup_times);
    }
  }

  const std::shared_ptr<os::Poller> poller_ = std::make_shared<os::Poller>();
  std::atomic<bool> watched_{false};
  std::uint64_t turns_ = 0;
  ClockEstimate clock_estimate_;
};

}  // namespace detail

TimerLoop::TimerLoop(Options options)
    : Scheduler(options, detail::TimeSource::real),
      loop_(std::make_shared<detail::Loop>(*engine(), options)) {
  engine()->driver = loop_;
}

TimerLoop::~TimerLoop() { detail::Threadless::shut_down(loop_); }

int TimerLoop::fd() const noexcept { return loop_->fd(); }

std::size_t TimerLoop::run_due(std::size_t max) { return loop_->turn(max, nullptr); }

std::size_t TimerLoop::take_due(std::vector<Task>& out) { return loop_->turn(SIZE_MAX, &out); }

std::optional<Duration> TimerLoop::next_due() { return loop_->next_due(); }

int TimerLoop::timeout_ms() {
  const std::optional<Duration> wait = next_due();
  if (!wait) return -1;
  constexpr std::chrono::milliseconds longest{std::numeric_limits<int>::max()};
  return static_cast<int>(
      std::min(std::chrono::ceil<std::chrono::milliseconds>(*wait), longest).count());
}

}  // namespace belfry
