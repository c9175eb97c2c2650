#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <belfry/stats.hpp>
#include <cstdint>

#include "os/atomics.hpp"
#include "time/instant.hpp"
#include "time/log_scale.hpp"

namespace belfry::detail {

/// A counter that one thread writes and any may read. A write releases and a read acquires, so that
/// whoever counts a timer as ended comes after that timer's last use of the error hook.
template <class T>
class SingleWriterAtomic {
 public:
  [[nodiscard]] T get() const noexcept { return value_.load(std::memory_order_acquire); }
  void set(T value) noexcept { value_.store(value, std::memory_order_release); }
  void add() noexcept { os::increment(value_); }
  void add(T amount) noexcept { set(get() + amount); }

 private:
  std::atomic<T> value_{};
};

/// One thread's share of the counts in Stats.
struct Counters {
  void add_to(Stats& total) const noexcept {
    total.added += added.get();
    total.finished += finished.get();
    total.cancelled += cancelled.get();
    total.rejected += rejected.get();
    total.runs += runs.get();
    total.missed += missed.get();
    total.errors += errors.get();
    total.wakeups += wakeups.get();
  }

  SingleWriterAtomic<std::uint64_t> added, finished, cancelled, rejected, runs, missed, errors,
      wakeups;
};

/// One thread's share of Stats::lateness.
class Lateness {
 public:
  void count(Duration lateness) noexcept {
    buckets_[log_scale::step_of(lateness)].add();
    sum_.set(std::min(sum_.get() + lateness, forever));
    if (lateness > max_.get()) max_.set(lateness);
  }

  /// Counts straight into the total, for a thread that has no memory for a share of its own.
  static void count_in(Histogram& total, Duration lateness) noexcept {
    ++total.buckets_[log_scale::step_of(lateness)];
    total.sum_ = std::min(total.sum_ + lateness, forever);
    total.max_ = std::max(total.max_, lateness);
  }

  void add_to(Histogram& total) const noexcept {
    for (std::size_t i = 0; i < buckets_.size(); ++i) total.buckets_[i] += buckets_[i].get();
    total.sum_ = std::min(total.sum_ + sum_.get(), forever);
    total.max_ = std::max(total.max_, max_.get());
  }

 private:
  static_assert(log_scale::step_of(forever) + 1 == histogram_buckets);

  SingleWriterAtomic<Duration> sum_, max_;
  std::array<SingleWriterAtomic<std::uint64_t>, histogram_buckets> buckets_;
};

}  // namespace belfry::detail
