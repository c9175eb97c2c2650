#pragma once

#include <algorithm>
#include <atomic>
#include <belfry/time.hpp>
#include <bit>
#include <cstdint>

#include "os/seam.hpp"
#include "slot/key.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// A field that is read by the rule in slot.hpp, so its value may be a later timer's.
template <class T>
class Field {
 public:
  [[nodiscard]] T get() const noexcept { return value_.load(std::memory_order_acquire); }
  void set(T value) noexcept { value_.store(value, std::memory_order_release); }

 private:
  seam::Atomic<T> value_{T{}};
};

/// What a timer carries from one run to the next. The adder and the runner write it.
struct RepeatState {
  /// The largest jitter that a run may get. To fit in 32 bits, it is rounded down to 26 significant
  /// ones.
  [[nodiscard]] Duration max_jitter() const noexcept {
    const std::uint32_t packed = jitter.get();
    return Duration{std::int64_t{packed >> 6U} << (packed & 63U)};
  }
  /// Sets up the jitter of a new timer, and returns `most` as rounded for `max_jitter`.
  Duration begin_jitter(Duration most) noexcept {
    jitter_delay.set(Duration::zero());
    const auto count = static_cast<std::uint64_t>(most.count());
    const auto shift = static_cast<std::uint32_t>(std::bit_width(count >> 26U));
    jitter.set(static_cast<std::uint32_t>(count >> shift) << 6U | shift);
    return Duration{count >> shift << shift};
  }

  /// The runs so far, once the state has Flag::ran.
  Field<std::uint64_t> runs;
  /// Before the first run, the time that Schedule::at named. After it, for a timer on the wall
  /// clock, the point of its schedule that the latest run stood for.
  Field<Instant> anchor;
  /// How far the last run's jitter has delayed the next.
  Field<Duration> jitter_delay;
  /// The thread that is in a run, if one is.
  Field<ThreadId> runner;
  Field<std::uint32_t> jitter;
};

}  // namespace belfry::detail
