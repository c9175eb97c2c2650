#pragma once

#include <array>
#include <belfry/policy.hpp>
#include <belfry/stats.hpp>
#include <belfry/time.hpp>
#include <belfry/timer_id.hpp>
#include <cstdint>
#include <map>
#include <optional>
#include <stdexcept>
#include <tuple>

namespace stress {

using belfry::Duration;

enum ClockIndex : std::size_t { steady, wall, boot };

/// Counts the accepted timers, from 1.
using Serial = std::size_t;

inline constexpr Duration never = Duration::max();

/// The library and the model differ.
class Mismatch : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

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
  [[nodiscard]] const belfry::Stats& stats() const { return stats_; }
  [[nodiscard]] std::optional<Duration> remaining(Serial serial) const;
  /// How long until a timer that is not yet due will be.
  [[nodiscard]] std::optional<Duration> next_wait() const;
  /// Whether a timer with an expired guard is due. It ends unseen, so nobody can tell just when.
  [[nodiscard]] bool in_doubt() const;

  Serial add(const Spec& spec);
  void reject() { ++stats_.rejected; }
  belfry::CancelResult cancel(Serial serial);
  bool reset(Serial serial, Duration delay);
  bool refresh(Serial serial);
  bool set_interval(Serial serial, Duration interval, belfry::From from);
  /// The library draws it, after an add or a move.
  void set_jitter(Serial serial, Duration jitter);
  void expire_guard(Serial serial);

  void begin_advance(Duration duration);
  Tick start(Serial serial);
  void make_last(Serial serial);
  void finish(Serial serial);
  void end_advance();

  void stall(Duration duration);
  void jump(Duration wall_step, Duration boot_step);

 private:
  enum class Phase { pending, running, last, cut };
  /// The order of coming due: by the clocks' jumps, within one by steady time, and then as added.
  using Turn = std::tuple<std::uint64_t, Duration, Serial>;

  struct Timer : Spec {
    Phase phase = Phase::pending;
    /// None while a fixed_delay timer runs.
    std::optional<Duration> deadline;
    /// The point of the grid that the deadline stands for.
    Duration point{};
    Duration jitter{};
    std::optional<Turn> turn;
    std::uint64_t runs = 0;
    /// How many runs of any timer had started when it came due.
    std::uint64_t due_since = 0;
    bool guard_expired = false;
  };

  [[nodiscard]] const Timer* with_run_ahead(Serial serial) const;
  [[nodiscard]] bool within_advance(const Turn& turn) const { return std::get<1>(turn) <= target_; }
  bool move(Serial serial, Duration wanted);
  void file(Serial serial);
  void unfile(Serial serial);
  void end(Serial serial, std::uint64_t& counter);
  void collect();
  bool reach_next_run();
  void check_order(const Timer& timer) const;
  std::uint64_t plan_next_run(Timer& timer);

  std::array<Duration, 3> now_;
  Duration target_{};
  std::uint64_t jumps_ = 0;
  std::map<Serial, Timer> timers_;
  std::array<std::map<std::pair<Duration, Serial>, Timer*>, 3> waiting_;
  std::map<Turn, Serial> due_;
  belfry::Stats stats_;
};

}  // namespace stress
