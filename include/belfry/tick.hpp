#pragma once

#include <belfry/detail/export.hpp>
#include <belfry/time.hpp>
#include <belfry/timer_id.hpp>
#include <cstdint>

namespace belfry {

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
  /// Throws std::logic_error on a timer with no period.
  bool again(AnyDuration delay);
  bool again(AnyTime when);

  /// Makes this run the last. The timer then counts as finished.
  void stop() noexcept;

 private:
  friend class detail::Engine;

  Tick(detail::Engine& engine, TimerId id) noexcept : engine_(&engine), id_(id) {}

  detail::Engine* engine_;
  TimerId id_;
  TimePoint deadline_;
  std::uint64_t count_ = 1;
  std::uint64_t missed_ = 0;
  bool repeats_ = false;
};

}  // namespace belfry
