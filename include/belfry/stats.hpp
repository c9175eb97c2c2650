#pragma once

#include <array>
#include <belfry/detail/export.hpp>
#include <belfry/time.hpp>
#include <cstddef>
#include <cstdint>

namespace belfry {

namespace detail {
class Lateness;
/// Sixteen buckets for each power of two, from a nanosecond to `forever`.
inline constexpr std::size_t histogram_buckets = std::size_t{59} * 16;
}  // namespace detail

/// A distribution of durations. count and max are exact, and so is sum until it saturates. The rest
/// come from buckets that are at most 1/16 of their value wide.
class BELFRY_API Histogram {
 public:
  [[nodiscard]] std::uint64_t count() const noexcept;
  /// Saturates at 146 years.
  [[nodiscard]] Duration sum() const noexcept { return sum_; }
  [[nodiscard]] Duration max() const noexcept { return max_; }

  /// A duration that this fraction of the samples does not exceed: never below the true quantile,
  /// never above max(), zero if there are no samples. Throws std::invalid_argument outside 0..1.
  [[nodiscard]] Duration quantile(double fraction) const;

  /// How many samples are known to be at most `limit`: a cumulative bucket for an exporter.
  [[nodiscard]] std::uint64_t count_at_most(Duration limit) const noexcept;

 private:
  friend class detail::Lateness;

  std::array<std::uint64_t, detail::histogram_buckets> buckets_{};
  Duration sum_{};
  Duration max_{};
};

/// Totals since the scheduler was made. At rest, added == finished + cancelled + size(); while
/// other threads work, each figure is from a slightly different moment.
struct Stats {
  std::uint64_t added = 0;
  /// Timers that ended by their last run or by Tick::stop.
  std::uint64_t finished = 0;
  /// Timers that ended in any other way.
  std::uint64_t cancelled = 0;
  /// Adds refused by the limit or by a stop. They are not in `added`.
  std::uint64_t rejected = 0;
  std::uint64_t runs = 0;
  /// Runs that were skipped, under Repeat::skip_missed or with a dropped Task.
  std::uint64_t missed = 0;
  /// Exceptions from callbacks, calendars, executors and on_thread_start.
  std::uint64_t errors = 0;
  /// Of a TimerService's timer thread.
  std::uint64_t wakeups = 0;
  /// The start of each run less its deadline.
  Histogram lateness;
  /// How long the most overdue run has waited to start, or zero. Unless the scheduler is keeping
  /// up, finding it takes a look at every timer.
  Duration oldest_due{};
  /// How long the longest run in progress on a TimerService's own threads has lasted, or zero.
  Duration oldest_run{};
};

}  // namespace belfry
