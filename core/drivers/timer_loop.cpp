#include <algorithm>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <limits>
#include <utility>

#include "dispatch/handout.hpp"
#include "drivers/threadless.hpp"
#include "os/compiler.hpp"
#include "os/poller.hpp"
#include "time/clock_estimate.hpp"

namespace belfry {
namespace detail {

/// A *turn* is one call of run_due or take_due. Between turns the host is the sleeping timer thread
/// of doorbell.hpp, and `fd` is what wakes it. Until somebody asks for that descriptor nobody can
/// be waiting on it, so it is left alone.
class Loop final : public Threadless, public std::enable_shared_from_this<Loop> {
 public:
  Loop(Engine& engine, const Options& options) : Threadless(engine, options) {
    engine.doorbell.connect(poller_);
  }

  [[nodiscard]] int fd() noexcept {
    if (watched_.load(std::memory_order_acquire)) return poller_->fd();
    if (const Call call(*engine_); call && !engine_->gate.closed()) {
      const std::lock_guard lock(agenda_lock_);
      if (engine_->commands.local.has_holder()) drive(call);
      intake_.look(engine_->clocks.read_those_in_use());
      Budget commands(commands_in_a_call);
      park(intake_.file_all(commands));
      if (correction_.look()) engine_->doorbell.wake_now();
      watched_.store(true, std::memory_order_release);  // so that whoever sees it finds it armed
    }
    return poller_->fd();
  }

  /// Hands out up to `max` of the runs that are due at the call, and returns the number for
  /// run_due. With `out`, it does the same for take_due.
  BELFRY_HOT std::size_t turn(std::size_t max, std::vector<Task>* out) {
    std::shared_ptr<Loop> self;  // taken only before user code, which may destroy the loop
    PerClock<Instant> estimate = clock_estimate_.read(engine_->clocks);
    if (correction_.look(estimate) && !engine_->stopped()) [[unlikely]] {
      self = shared_from_this();
      correction_.sweep();
      estimate = engine_->clocks.now();
    }
    Call call(*engine_);
    if (!call || engine_->gate.closed()) return 0;
    ++turns_;
    Turn turn{call, std::unique_lock(agenda_lock_), turns_, max, out};
    drive(call);
    intake_.look(estimate);
    if (intake_.has_overdue() || agenda_.may_have_due()) {
      self = shared_from_this();
      if (!engine_->clocks.steady_only()) intake_.look(engine_->clocks.now());
      hand_out_due(turn);
      if (engine_->stopped()) return turn.count;
      intake_.look(engine_->clocks.read_those_in_use());
    }
    const Progress commands = intake_.file_all(turn.commands);
    Budget budget;
    agenda_.prepare(budget);
    if (!watched_.load(std::memory_order_relaxed)) return turn.count;
    park(commands);
    // Now that the timerfd is armed, a later jump of the wall clock makes the descriptor readable.
    if (correction_.look(clock_estimate_.recent(engine_->clocks))) engine_->doorbell.wake_now();
    return turn.count;
  }

  BELFRY_HOT std::optional<Duration> next_due() noexcept {
    const Call call(*engine_, Call::AtEntry{});
    if (!call || engine_->gate.closed()) return std::nullopt;
    const PerClock<Instant> estimate = clock_estimate_.read(engine_->clocks);
    if (correction_.look(estimate)) return Duration::zero();
    const std::lock_guard lock(agenda_lock_);
    drive(call);
    intake_.look(estimate);
    Budget commands(commands_in_a_call);
    if (intake_.file_all(commands) == Progress::unfinished) return Duration::zero();
    return agenda_.time_to_next(Budget());
  }

 private:
  /// The commands that one call files. A turn without a `max` also files all that may be due.
  static constexpr std::size_t commands_in_a_call = 3072;
  /// What run_due may spend for each run that it is allowed: enough for a timer's way down the
  /// wheel.
  static constexpr std::size_t steps_for_a_run = seam::tiny_budgets ? 1 : 8;
  static constexpr std::size_t endless = std::numeric_limits<std::size_t>::max() / 2;

  struct Turn {
    Call& call;
    std::unique_lock<AgendaLock> lock;
    std::uint64_t number;
    std::size_t max;
    std::vector<Task>* out;
    std::size_t count = 0;
    Budget commands{commands_in_a_call};
  };

  // A callback may poll the descriptor, and run the loop again. So that is readable while callbacks
  // run, and the inner turn parks it as any other would.
  BELFRY_HOT [[gnu::noinline]] void hand_out_due(Turn& turn) {
    if (watched_.load(std::memory_order_relaxed)) {
      engine_->doorbell.awake();
      poller_->ring();
    }
    const PerClock<Instant> start = agenda_.now();
    const bool bounded = turn.max <= endless / steps_for_a_run;
    Budget budget(bounded ? slice + turn.max * steps_for_a_run : endless);
    for (const Priority priority : highest_first) {
      Budget unlimited = Budget::unlimited();
      const Progress commands = intake_.file_overdue(priority, bounded ? turn.commands : unlimited);
      PerClock<Instant> horizon = intake_.horizon(priority);
      for (const ClockKind clock : all_clocks)
        horizon[clock] = std::min(horizon[clock], start[clock]);
      intake_.earliest_filed = on_all_clocks(never);
      while (turn.count < turn.max) {
        std::optional<Agenda::Candidate> timer = agenda_.first_due(priority, horizon, budget);
        if (!timer) break;
        deliver(turn, *timer);
        if (engine_->stopped() || is_overtaken(turn, start)) return;
      }
      if (commands == Progress::unfinished || budget.spent() || turn.count == turn.max) return;
    }
  }

  void deliver(Turn& turn, Agenda::Candidate& timer) {
    std::vector<Task>* const out = turn.out;
    if (out == nullptr || timer.traits.route() != Route::usual) {
      const bool done = hand_out(turn.call, agenda_, timer, [&] { turn.lock.unlock(); });
      if (done && out == nullptr) ++turn.count;
      if (!turn.lock.owns_lock() && !engine_->inert()) turn.lock.lock();
      return;
    }
    if (out->size() == out->capacity()) out->reserve(out->size() * 2 + 1);
    if (std::optional<Task> task = take_as_task(turn.call, agenda_, timer)) {
      out->push_back(std::move(*task));
      ++turn.count;
    }
  }

  /// A callback that calls the loop may have filed a timer that has run in this turn, and is due
  /// again. No timer may run twice in a turn, so the turn ends there.
  [[nodiscard]] bool is_overtaken(const Turn& turn, const PerClock<Instant>& start) const noexcept {
    const auto filed = [&](ClockKind on) { return intake_.earliest_filed[on] <= start[on]; };
    return turn.number != turns_ || filed(ClockKind::steady) || filed(ClockKind::wall) ||
           filed(ClockKind::boot);
  }

  /// Makes the descriptor readable when the next turn is needed, and not before.
  [[gnu::noinline]] void park(Progress commands) noexcept {
    const PerClock<Instant>& now = agenda_.now();
    poller_->clear(now);
    const PerClock<Instant> alarms =
        intake_.announce_sleep(agenda_.exact_wake_times(Budget()), Duration::zero());
    const auto is_due = [&](ClockKind clock) { return alarms[clock] <= now[clock]; };
    const bool due = commands == Progress::unfinished || std::ranges::any_of(all_clocks, is_due);
    // A timerfd that is armed in the past is readable only a moment later; a ring is at once.
    if (due) {
      engine_->doorbell.wake_now();
    } else {
      poller_->arm(alarms);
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
