#include <algorithm>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <limits>
#include <utility>

#include "dispatch/task_state.hpp"
#include "drivers/connect_poller.hpp"
#include "drivers/threadless.hpp"

namespace belfry {
namespace detail {

/// Between calls the host is the sleeping timer thread of doorbell.hpp, and `fd` is what wakes it.
class Loop : public Threadless {
 public:
  Loop(std::shared_ptr<Engine> shared_engine, const Options& options)
      : Threadless(std::move(shared_engine), options), poller_(connect_poller(*engine)) {
    park();
  }

  [[nodiscard]] int fd() const noexcept { return poller_->fd(); }

  /// Collects once, then calls `take(priority)`, which says whether it counts, up to `max` times.
  template <class Take>
  std::size_t serve(std::size_t max, const Take& take) {
    if (engine->stopped()) return 0;
    engine->doorbell().awake();
    poller_->clear();
    const Parker parker{*this};
    agenda.round();
    std::size_t count = 0;
    while (count < max && !engine->stopped()) {
      const auto priority = agenda.most_urgent();
      if (!priority) break;
      if (take(*priority)) ++count;
    }
    return count;
  }

  std::optional<Duration> next_due() noexcept {
    if (engine->stopped()) return std::nullopt;
    agenda.drain();
    if (agenda.most_urgent()) return Duration::zero();
    const Duration wait = agenda.time_to_wake(engine->clocks().now());
    if (wait == forever && !agenda.has_filed()) return std::nullopt;
    return std::max(wait, Duration::zero());
  }

 private:
  struct Parker {
    ~Parker() { loop.park(); }
    Loop& loop;
  };

  void park() noexcept {
    if (engine->stopped()) return;  // above all in a forked child, which shares the descriptors
    agenda.drain();
    PerClock<Instant> alarms = agenda.exact_wake_times();
    engine->doorbell().sleep_until(alarms);
    agenda.drain();
    const PerClock<Instant> wakes = agenda.wake_times();
    bool due = agenda.most_urgent().has_value();
    for (const ClockKind clock : all_clocks) {
      alarms[clock] = std::min(alarms[clock], wakes[clock]);
      due = due || (alarms[clock] != never && alarms[clock] <= engine->clocks().now(clock));
    }
    // A timerfd that is armed in the past is readable only a moment later; a ring is at once.
    due ? poller_->ring() : poller_->arm(alarms);
  }

  std::shared_ptr<os::Poller> poller_;
};

}  // namespace detail

TimerLoop::TimerLoop(Options options)
    : Scheduler(options, detail::TimeSource::real),
      loop_(std::make_shared<detail::Loop>(engine(), options)) {}

TimerLoop::~TimerLoop() { detail::Threadless::shut_down(loop_); }

int TimerLoop::fd() const noexcept { return loop_->fd(); }

std::size_t TimerLoop::run_due(std::size_t max) {
  const auto loop = loop_;
  return loop->serve(
      max, [&](Priority priority) { return loop->engine->run(loop->agenda.take_due(priority)); });
}

std::size_t TimerLoop::take_due(std::vector<Task>& out) {
  return loop_->serve(SIZE_MAX, [&](Priority priority) {
    if (out.size() == out.capacity()) out.reserve(out.size() * 2 + 1);  // before a run is taken
    out.push_back(detail::TaskState::take(*loop_->engine, loop_->agenda, priority));
    return true;
  });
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
