#include <algorithm>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <limits>
#include <utility>

#include "dispatch/handout.hpp"
#include "drivers/connect_poller.hpp"
#include "drivers/threadless.hpp"

namespace belfry {
namespace detail {

/// Between calls the host is the sleeping timer thread of doorbell.hpp, and `fd` is what wakes it.
/// Until somebody asks for that descriptor nobody can be waiting on it, so it is left alone.
class Loop final : public Threadless {
 public:
  Loop(std::shared_ptr<Engine> engine, const Options& options)
      : Threadless(std::move(engine), options), poller_(connect_poller(*engine_)) {}

  [[nodiscard]] int fd() noexcept {
    if (!watched_.load(std::memory_order_acquire) && !engine_->inert()) {
      const std::lock_guard lock(turn_);
      park();
      watched_.store(true, std::memory_order_release);  // so that whoever sees it finds it armed
    }
    return poller_->fd();
  }

  /// Delivers up to `max` of the runs that are due at the call, and counts those that count. With
  /// `out`, it takes them as tasks.
  std::size_t serve(std::size_t max, std::vector<Task>* out) {
    if (engine_->stopped()) return 0;
    correction_.step();
    Turn turn(*this);
    const Reading reading = begin_turn();
    Budget budget(max > endless / steps_for_a_run ? endless : slice + max * steps_for_a_run);
    std::size_t count = 0;
    while (count < max && !engine_->stopped()) {
      const std::optional<Priority> priority = next_priority(budget);
      if (!priority) break;
      if (deliver_first(*priority, out, turn.lock)) ++count;
    }
    if (!engine_->stopped()) prepare(reading.time);
    return count;
  }

  std::optional<Duration> next_due() noexcept {
    if (engine_->stopped()) return std::nullopt;
    if (correction_.look()) return Duration::zero();
    const std::lock_guard lock(turn_);
    agenda_.drain_all(nullptr);
    return time_to_next(Budget());
  }

 private:
  /// What run_due may spend for each run that it is allowed: enough for a timer's way down the
  /// wheel.
  static constexpr std::size_t steps_for_a_run = seam::tiny_budgets ? 1 : 8;
  static constexpr std::size_t endless = std::numeric_limits<std::size_t>::max() / 2;

  /// Holds the turn, and sets the descriptor at its end.
  struct Turn {
    explicit Turn(Loop& owner) noexcept : loop(owner), lock(owner.turn_) {}
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn() {
      if (loop.watched_.load(std::memory_order_relaxed)) loop.park();
    }

    Loop& loop;
    std::unique_lock<SpinLock> lock;
  };

  Reading begin_turn() noexcept {
    const Reading reading{engine_->clocks.read_those_in_use()};
    if (watched_.load(std::memory_order_relaxed)) {
      engine_->doorbell.awake();
      poller_->clear(reading.time[ClockKind::steady]);
    }
    agenda_.drain_all(&reading);
    return reading;
  }

  // A callback that calls next_due may have filed a timer that has run in this turn already.
  std::optional<Priority> next_priority(Budget& budget) noexcept {
    for (const Priority priority : by_urgency) {
      while (!agenda_.has_due(priority) && agenda_.behind(priority)) {
        if (budget.spent() || agenda_.filed_behind()) return std::nullopt;
        const std::size_t steps = smaller(budget.left(), slice);
        Budget part(steps);
        agenda_.collect(priority, part);
        budget.spend(steps - part.left());
      }
      if (agenda_.has_due(priority)) return priority;
    }
    return std::nullopt;
  }

  bool deliver_first(Priority priority, std::vector<Task>* out, std::unique_lock<SpinLock>& lock) {
    if (out != nullptr && out->size() == out->capacity()) out->reserve(out->size() * 2 + 1);
    Handout handout(agenda_, priority, out != nullptr ? Usually::as_task : Usually::here);
    bool taken = false;
    lock.unlock();
    const Handout::Delivered delivered = handout.deliver(*engine_, [&](Task task) {
      out->push_back(std::move(task));
      taken = true;
    });
    if (engine_->inert()) return delivered.counts;
    lock.lock();
    if (delivered.to_file != SlotIndex::none) agenda_.refile(delivered.to_file);
    return out != nullptr ? taken : delivered.counts;
  }

  void prepare(const PerClock<Instant>& now) noexcept {
    Budget budget;
    for (const Priority priority : by_urgency) agenda_.prepare(priority, now, budget);
  }

  void park() noexcept {
    if (engine_->stopped()) return;  // above all in a forked child, which shares the descriptors
    agenda_.drain_all(nullptr);
    PerClock<Instant> alarms = agenda_.exact_wake_times(Budget());
    const PerClock<Instant> now = engine_->clocks.read_those_in_use();
    engine_->doorbell.sleep_until(alarms, now[ClockKind::steady]);
    agenda_.drain_all(nullptr);
    const PerClock<Instant> wakes = agenda_.wake_times();
    bool due = agenda_.most_urgent().has_value();
    for (const ClockKind clock : all_clocks) {
      alarms[clock] = std::min(alarms[clock], wakes[clock]);
      due = due || alarms[clock] <= now[clock];
    }
    // A timerfd that is armed in the past is readable only a moment later; a ring is at once.
    if (!due) poller_->arm(alarms);
    if (due || correction_.look())
      engine_->doorbell.wake_now();  // once armed, a later step is heard
  }

  std::shared_ptr<os::Poller> poller_;
  std::atomic<bool> watched_{false};
};

}  // namespace detail

TimerLoop::TimerLoop(Options options)
    : Scheduler(options, detail::TimeSource::real),
      loop_(std::make_shared<detail::Loop>(engine(), options)) {
  engine()->driver = loop_;
}

TimerLoop::~TimerLoop() { detail::Threadless::shut_down(loop_); }

int TimerLoop::fd() const noexcept { return loop_->fd(); }

std::size_t TimerLoop::run_due(std::size_t max) {
  const auto loop = loop_;
  return loop->serve(max, nullptr);
}

std::size_t TimerLoop::take_due(std::vector<Task>& out) {
  const auto loop = loop_;
  return loop->serve(SIZE_MAX, &out);
}

std::optional<Duration> TimerLoop::next_due() { return loop_->next_due(); }

int TimerLoop::timeout_ms() {
  const std::optional<Duration> wait = next_due();
  if (!wait) return -1;
  constexpr std::chrono::milliseconds longest{std::numeric_limits<int>::max()};
  return static_cast<int>(
      std::min(std::chrono::ceil<std::chrono::milliseconds>(*wait), longest).count());
}

}  // namespace belfry
