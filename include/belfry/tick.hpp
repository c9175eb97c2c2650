#pragma once

#include <belfry/detail/export.hpp>
#include <belfry/time.hpp>
#include <belfry/timer_id.hpp>
#include <cstdint>

namespace belfry {

namespace detail {
struct Engine;
struct When;
}  // namespace detail

/// One run of a timer, for a callback that takes a `Tick&`. It is valid during that run.
class BELFRY_API Tick {
 public:
  Tick(const Tick&) = delete;
  Tick& operator=(const Tick&) = delete;

  [[nodiscard]] TimerId id() const noexcept { return id_; }

  /// When this run was due, jitter included, on the steady clock. Under Repeat::skip_missed, the
  /// oldest point that the run stands for.
  [[nodiscard]] TimePoint deadline() const noexcept { return deadline_; }

  /// 1 on the first run.
  [[nodiscard]] std::uint64_t count() const noexcept { return count_; }

  /// How many later points of the grid had been reached when this run began.
  [[nodiscard]] std::uint64_t missed() const noexcept { return missed_; }

  /// Moves the next run, as Scheduler::reset(id(), ...) does; false if this run is the last.
  /// Throws std::logic_error on a one-shot. It arms a Timer, with or without a period, but is false
  /// once this run has been disarmed and not armed since. After Timer::arm_within was called during
  /// this run, it can only make the next one sooner.
  bool again(AnyDuration delay);
  bool again(AnyTime when);

  /// Makes this run the last. The timer then counts as finished. It disarms a Timer, but leaves a
  /// run that Timer::arm_within has promised during this one.
  void stop() noexcept;

 private:
  friend struct detail::Access;

  Tick(detail::Engine& engine, TimerId id, TimePoint deadline, std::uint64_t count,
       std::uint64_t missed, bool is_periodic, bool reusable) noexcept
      : engine_(&engine),
        id_(id),
        deadline_(deadline),
        count_(count),
        missed_(missed),
        is_periodic_(is_periodic),
        reusable_(reusable) {}

  bool again_at(const detail::When& when);

  detail::Engine* engine_;
  TimerId id_;
  TimePoint deadline_;
  std::uint64_t count_;
  std::uint64_t missed_;
  bool is_periodic_;
  bool reusable_;
};

}  // namespace belfry
