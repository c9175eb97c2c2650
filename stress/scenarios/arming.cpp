// Threads arm, disarm and move one Timer after another, a few calls to each, while its runs arm and
// disarm it too. Then it is left alone, so that a lost arm stays lost.

#include <atomic>
#include <belfry/timer_service.hpp>
#include <deque>
#include <memory>
#include <thread>
#include <variant>
#include <vector>

#include "scenarios/careless_pool.hpp"
#include "scenarios/round.hpp"
#include "scenarios/tickets.hpp"
#include "support/arm_history.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;
using belfry::CancelResult;

/// One Timer. Each call has a place of its own in the log, so logging orders no threads.
class Alarm {
 public:
  Alarm(belfry::Scheduler& timers, belfry::Schedule plan, std::size_t calls, Random& random)
      : timers_(timers), delay_(random.up_to(30us)), log_(calls), run_random_(random.split()) {
    history_.repeats = random.one_in(4);
    if (history_.repeats) plan = plan.every(delay_ += 1us, any_repeat(random));
    timer_ = plan.after(delay_).make_timer(&Alarm::run, this);
  }

  void call(std::size_t index, Random& random) {
    if (random.one_in(3)) {
      log_[index] = disarm(random.one_in(2));
    } else if (random.one_in(4)) {
      if (const auto move = try_move(random)) log_[index] = *move;
    } else {
      log_[index] = Arm{arm(random)};
    }
  }

  /// `remaining` only reads, so it cannot make up for a lost command or wake-up.
  void wait_until_quiet() {
    await("an armed Timer runs unaided", [this] {
      const TimePoint asked = Clock::now();
      const std::optional<Duration> remaining = timer_.remaining();
      if (remaining > Duration{far_off} / 2) found_far_off_ = asked;
      return found_far_off_ || !remaining;
    });
  }

  /// Returns the number of runs. It reads what they wrote on the word of disarm_and_wait alone.
  std::size_t audit() {
    do {
      log_.emplace_back(disarm(true));
    } while (std::get<Disarm>(log_.back()).result != CancelResult::gone);

    for (const Entry& entry : log_) note(entry);
    history_.found_far_off = found_far_off_;
    history_.audit();
    return history_.runs.size();
  }

 private:
  struct Arm : Move {};
  using Entry = std::variant<std::monostate, Arm, Move, Disarm>;

  static belfry::Repeat any_repeat(Random& random) {
    using belfry::Repeat;
    return random.pick({Repeat::skip_missed, Repeat::catch_up, Repeat::fixed_delay});
  }

  static Duration any_short_delay(Random& random) {
    return random.up_to(random.pick<Duration>({0us, 5us, 100us}));
  }

  Move arm(Random& random) {
    const int way = random.below(4);
    Duration delay = random.one_in(8) ? far_off : any_short_delay(random);
    if (way == 0) delay = delay_;
    const TimePoint began = Clock::now();
    const bool armed = way == 0   ? timer_.arm()
                       : way == 1 ? timer_.arm(began + delay)
                                  : timer_.arm(delay);
    require(armed, "arm is true until the Timer has ended");
    return {{began, Clock::now()}, {delay, delay, way != 1}};
  }

  std::optional<Move> try_move(Random& random) {
    const bool refreshes = random.one_in(2);
    const Duration delay = refreshes ? delay_ : any_short_delay(random);
    const TimePoint began = Clock::now();
    const bool moved = refreshes ? timers_.refresh(timer_.id()) : timers_.reset(timer_.id(), delay);
    if (!moved) return std::nullopt;
    return Move{{began, Clock::now()}, {delay, delay, true}};
  }

  Disarm disarm(bool waits) {
    const TimePoint began = Clock::now();
    const CancelResult result = waits ? timer_.disarm_and_wait() : timer_.disarm();
    return {{began, Clock::now()}, result, waits};
  }

  void run(belfry::Tick& tick) {
    const TimePoint entered = Clock::now();
    require(!running_.exchange(true, std::memory_order_relaxed),
            "a timer never runs twice at once");
    require(entered >= tick.deadline(), "no callback starts before Tick::deadline");
    require(tick.count() == history_.runs.size() + 1, "Tick::count counts the runs");
    linger(run_random_);
    if (run_random_.one_in(4)) again(tick);
    if (run_random_.one_in(history_.repeats ? 3 : 16)) stop(tick);
    history_.runs.push_back({tick.deadline(), entered, Clock::now()});
    running_.store(false, std::memory_order_relaxed);
  }

  void again(belfry::Tick& tick) {
    const Duration delay = any_short_delay(run_random_);
    const TimePoint began = Clock::now();
    if (tick.again(delay)) return note(Arm{{{began, Clock::now()}, {delay, delay, true}}});
    history_.refusals.push_back({tick.deadline(), Clock::now()});
  }

  void stop(belfry::Tick& tick) {
    const TimePoint began = Clock::now();
    tick.stop();
    note(Disarm{{began, Clock::now()}, CancelResult::running, false});
  }

  void note(const Entry& entry) {
    if (const auto* const taken = std::get_if<Disarm>(&entry)) history_.disarms.push_back(*taken);
    if (const auto* const moved = std::get_if<Move>(&entry)) history_.moves.push_back(*moved);
    if (const auto* const armed = std::get_if<Arm>(&entry)) {
      history_.moves.push_back(*armed);
      ++history_.arms;
    }
  }

  belfry::Scheduler& timers_;
  Duration delay_;
  std::vector<Entry> log_;
  std::optional<TimePoint> found_far_off_;
  std::atomic<bool> running_{false};
  // The runs', until the audit.
  Random run_random_;
  ArmHistory history_;
  belfry::Timer timer_;
};

}  // namespace

std::uint64_t play_arming(Round& round) {
  Random& random = round.random;
  CarelessPool pool(random, CarelessPool::Habit::thorough);
  const auto owner = std::make_shared<int>();
  belfry::TimerService timers(round.any_options());
  belfry::TimerGroup group(timers);

  const std::size_t calls = random.pick({2U, 3U, 6U, 20U});
  std::deque<Alarm> alarms;
  while (alarms.size() < 600 / calls) {
    belfry::Schedule plan = timers.after(0s);
    if (random.one_in(4)) plan = plan.via([&](belfry::Task task) { pool.give(task); });
    if (random.one_in(8)) plan = plan.via(belfry::Executor::direct());
    if (random.one_in(4)) plan = plan.in(group);
    if (random.one_in(4)) plan = plan.guard(owner);
    if (random.one_in(8)) plan = plan.coarse(200us);
    if (random.one_in(8)) plan = plan.precise();
    alarms.emplace_back(timers, plan, calls, random);
  }

  Tickets tickets(alarms.size(), calls);
  on_threads(round.threads, random, [&](unsigned /*index*/, Random& own) {
    while (const auto ticket = tickets.take()) {
      linger(own);
      alarms[ticket->timer].call(ticket->call, own);
    }
  });

  for (Alarm& alarm : alarms) alarm.wait_until_quiet();
  std::uint64_t runs = 0;
  for (Alarm& alarm : alarms) runs += alarm.audit();
  require(timers.size() == alarms.size(), "an idle Timer counts in size()");
  require(timers.stats().runs == runs, "Stats counts every run once");
  return alarms.size() * (calls + 2) + runs;
}

}  // namespace stress
