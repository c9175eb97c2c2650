#pragma once

#include <array>
#include <belfry/policy.hpp>
#include <belfry/stats.hpp>
#include <belfry/time.hpp>
#include <belfry/timer_id.hpp>
#include <belfry/timer_info.hpp>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <tuple>
#include <utility>
#include <vector>

namespace stress {

using belfry::Duration;

enum ClockIndex : std::size_t { steady, wall, boot };

/// Counts the accepted timers, from 1.
using Serial = std::size_t;

inline constexpr Duration never = Duration::max();

/// The system time is corrected when it is set back by more than this.
inline constexpr Duration largest_small_step = std::chrono::hours{3};

inline Duration plus(Duration time, Duration delay) {
  return time == never || delay == never ? never : time + delay;
}

/// A delay or, with a clock, the time point that is so far ahead on that clock.
struct Wait {
  Duration delay;
  std::optional<ClockIndex> clock = std::nullopt;
};

/// The library and the model differ.
class Mismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// What a calendar throws in place of an answer.
struct BadAnswer {};

inline void agree(bool same, const char* about) {
  if (!same) throw Mismatch(about);
}

/// The contract of VirtualTimers in sorted maps, sharing no code with the library. It is told of
/// each run as it starts, and throws Mismatch if that was not the one to start.
class Model {
 public:
  struct Spec {
    ClockIndex clock = steady;
    /// On that clock. It may be past.
    Duration first{};
    std::optional<Duration> interval;
    /// None for a one-shot.
    std::optional<belfry::Repeat> repeat;
    std::uint64_t at_most = 1;
    belfry::Priority priority = belfry::Priority::normal;
    Duration max_jitter{};
    /// Each due run goes to an Executor, as a Task.
    bool via = false;
    /// It is a belfry::Timer. Its arm() asks its calendar, waits for its interval or for
    /// `first_delay`, or else takes `first`.
    bool reusable = false;
    bool starts_by_interval = false;
    std::optional<Duration> first_delay;
    /// The first wall time after its argument, in place of a period. It may throw BadAnswer.
    std::function<std::optional<Duration>(Duration)> calendar;
  };

  /// Stands for a Task. It is void once its timer's ticket is another.
  struct Claim {
    Serial serial;
    std::uint64_t ticket;
  };

  struct Info {
    belfry::TimerInfo::State state;
    Duration time;
  };

  struct Tick {
    Duration deadline;
    std::uint64_t count;
    std::uint64_t missed;
  };

  explicit Model(const std::array<Duration, 3>& clocks) : now_(clocks) {}

  [[nodiscard]] Duration now(ClockIndex clock) const { return now_[clock]; }
  [[nodiscard]] Duration after(ClockIndex clock, Duration delay) const;
  [[nodiscard]] std::size_t size() const { return timers_.size(); }
  [[nodiscard]] bool live(Serial serial) const { return timers_.contains(serial); }
  /// The clock of the timer's deadline.
  [[nodiscard]] ClockIndex clock_of(Serial serial) const { return timers_.at(serial).clock; }
  [[nodiscard]] const belfry::Stats& stats() const { return stats_; }
  /// How many times on_error has been called.
  [[nodiscard]] std::uint64_t errors() const { return errors_; }
  [[nodiscard]] std::optional<Duration> remaining(Serial serial) const;
  [[nodiscard]] Info info(Serial serial) const;
  /// What `advance` counts: the runs that it made, and those that it handed over.
  [[nodiscard]] std::uint64_t dispatched() const { return dispatched_; }
  [[nodiscard]] std::optional<Duration> next_due() const;
  /// How long until a timer that is not yet due will be.
  [[nodiscard]] std::optional<Duration> next_wait() const;
  /// Whether a timer with an expired guard is due. It ends unseen, so nobody can tell just when.
  [[nodiscard]] bool in_doubt() const;
  /// Whether arm_within would meet a run ahead that may or may not count as sooner: one at or
  /// within the jitter of the new deadline, or one whose jitter is not drawn until the run in
  /// progress ends.
  [[nodiscard]] bool too_close_to_call(Serial serial, Duration delay) const;
  /// Whether arm_within leaves the run ahead where it is. Otherwise it is an arm.
  [[nodiscard]] bool due_within(Serial serial, Duration delay) const;
  /// Whether arm_within was called during the run in progress, and nothing has replaced its run.
  [[nodiscard]] bool promised(Serial serial) const;
  /// Whether arm() leaves the run ahead where it is, as a calendar's time for it has come.
  [[nodiscard]] bool arm_keeps_run(Serial serial) const;

  Serial add(const Spec& spec);
  void reject() { ++stats_.rejected; }
  /// Timers that the model does not follow were added and cancelled.
  void count_passing(std::size_t timers);
  belfry::CancelResult cancel(Serial serial);
  /// It throws what the calendar does, and then changes nothing.
  bool arm(Serial serial);
  bool arm(Serial serial, Wait wait);
  bool arm_within(Serial serial, Wait wait);
  bool again(Serial serial, Wait wait);
  belfry::CancelResult disarm(Serial serial);
  bool reset(Serial serial, Wait wait);
  bool refresh(Serial serial);
  bool set_interval(Serial serial, Duration interval, belfry::From from);
  /// The library draws it, after an add or a move.
  void set_jitter(Serial serial, Duration jitter);
  /// The run after the one in progress is due then, on the timer's clock.
  void set_drawn_in_run(Serial serial, Duration due);
  /// The timers with jitter whose next run the library has placed by itself since the last call.
  /// Each needs `set_drawn` before the model goes on.
  std::vector<Serial> take_undrawn() { return std::exchange(undrawn_, {}); }
  /// `due` is that run's time on the timer's clock. `answer` is what its calendar last gave.
  void set_drawn(Serial serial, Duration due, Duration answer);
  void expire_guard(Serial serial);

  void begin_advance(Duration duration);
  Claim hand_over(Serial serial);
  /// Its Task is about to be called. Then `end_call` checks that it ran if it had to.
  void begin_call(Claim claim);
  void end_call() const { agree(!called_, "a Task did not run its timer"); }
  /// With jitter the contract allows a range of counts for the points that a late run has missed.
  /// These two take the one that is nearest to the library's, `missed`.
  void drop(Claim claim, std::uint64_t missed);
  Tick start(Serial serial, std::uint64_t missed = 0);
  void stop(Serial serial);
  void finish(Serial serial);
  void end_advance();

  void stall(Duration duration);
  void jump(Duration wall_step, Duration boot_step);

 private:
  /// From `running` on, a run is in progress. A belfry::Timer with no next one is `resting`, or
  /// `disarmed` if a disarm has met this run.
  enum class Phase { idle, pending, running, resting, disarmed, last, cut };
  /// What arm_within has promised during the run in progress. With `or_sooner`, the timer's fixed
  /// delay or calendar may still give an earlier time as that run ends.
  enum class Promise { none, this_run, or_sooner };
  /// The order of coming due: by the clocks' jumps, within one by steady time, and then as added.
  using Turn = std::tuple<std::uint64_t, Duration, Serial>;

  struct Timer : Spec {
    Phase phase = Phase::pending;
    /// The clock that it was added with. From then on, `clock` is that of the deadline.
    ClockIndex own_clock = steady;
    Promise promise = Promise::none;
    /// None while a fixed_delay or calendar timer runs.
    std::optional<Duration> deadline;
    /// The point of the grid that the deadline stands for.
    Duration point{};
    Duration jitter{};
    /// The latest time at which a run came due since the last move. The next run waits for that
    /// one.
    Duration held_until = Duration::min();
    /// How long jitter held back the last run, by its own draw or by that of a run before it.
    Duration held_for{};
    /// The earliest time that its calendar may have given for the run ahead.
    Duration earliest_answer{};
    std::optional<Turn> turn;
    /// It is due, and its Task is out.
    bool handed = false;
    std::uint64_t ticket = 0;
    std::uint64_t runs = 0;
    /// Runs and dropped Tasks, which `at_most` counts.
    std::uint64_t turns = 0;
    /// The deadline of the last of those: the oldest point that it stood for.
    std::optional<Duration> last_point;
    /// The same for the last run that no move had set.
    std::optional<Duration> last_own_point;
    bool moved_since = false;
    /// How many runs of any timer had been dispatched when it came due.
    std::uint64_t due_since = 0;
    bool guard_expired = false;
  };

  [[nodiscard]] const Timer* with_run_ahead(Serial serial) const;
  [[nodiscard]] bool within_advance(const Turn& turn) const { return std::get<1>(turn) <= target_; }
  [[nodiscard]] bool valid(Claim claim) const;
  void place_first(Timer& timer, Duration first) const;
  bool wake(Serial serial);
  bool arm_by_calendar(Serial serial);
  void follow_rule(Serial serial, Duration next);
  void run_out(Serial serial, std::uint64_t& counter);
  void note_undrawn(Serial serial);
  /// A calendar's answer. With no time it has ended, or else all its answers were `bad`.
  struct Answer {
    std::optional<Duration> time;
    bool bad = false;
  };
  Answer ask_with_retries(const Timer& timer, Duration after);
  Answer ask_after_run(Timer& timer);
  bool move(Serial serial, Duration wanted, std::optional<ClockIndex> clock = std::nullopt);
  void correct(Serial serial);
  [[nodiscard]] static std::optional<Duration> next_by_rule(const Timer& timer, Duration present);
  [[nodiscard]] static bool corrected_since_due(const Timer& timer, Duration present);
  void take_due(Serial serial);
  std::uint64_t take_turn(Serial serial, std::uint64_t missed);
  void end_turn(Serial serial, std::uint64_t& if_last);
  void enqueue(Serial serial);
  void dequeue(Serial serial);
  void end(Serial serial, std::uint64_t& counter);
  void collect();
  bool reach_next_run();
  void check_order(const Timer& timer) const;
  std::uint64_t plan_next_run(Timer& timer, std::uint64_t missed);

  std::array<Duration, 3> now_;
  Duration target_{};
  std::uint64_t jumps_ = 0;
  std::uint64_t dispatched_ = 0;
  std::uint64_t errors_ = 0;
  Serial last_serial_ = 0;
  std::optional<Serial> called_;
  std::vector<Serial> undrawn_;
  std::map<Serial, Timer> timers_;
  std::array<std::map<std::pair<Duration, Serial>, Timer*>, 3> waiting_;
  std::map<Turn, Serial> due_;
  belfry::Stats stats_;
};

}  // namespace stress
