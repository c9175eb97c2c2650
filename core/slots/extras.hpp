#pragma once

#include <atomic>
#include <belfry/detail/callable.hpp>
#include <belfry/detail/plan.hpp>
#include <bit>
#include <cstdint>
#include <memory>

#include "os/seam.hpp"
#include "slots/key.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// How a timer finds its next deadline. The first three are the values of Repeat.
enum class Rhythm : std::uint8_t { skip_missed, catch_up, fixed_delay, calendar, once };

/// The parts of a timer that are rare enough to be allocated.
struct RareExtras {
  [[gnu::noinline]] ~RareExtras() = default;

  Calendar calendar;
  seam::Atomic<Instant> last_deadline{epoch};

  // What the listener acts on. A request may come before the timer is published: the listener sets
  // the flag and then pins, and the adder publishes and then reads it, so one of them acts.
  Engine* engine = nullptr;
  TimerKey key = TimerKey::none;
  OnStopRequest on_stop_request{};
  seam::Atomic<bool> stop_requested{false};
  std::shared_ptr<void> stop_listener;  // last, so that it goes before what it uses
};

/// What only some timers need. It lies in a side block for as long as the timer's slot is held.
///
/// The plain members are fixed before the timer is published, unless they say otherwise. The atomic
/// ones are relaxed: each is written before a step of the state, which publishes it, and a thread
/// that reads one too late goes on to lose its own step.
struct Extras {
  [[nodiscard]] Rhythm rhythm() const noexcept { return static_cast<Rhythm>(timing_ & 7U); }
  /// Rounded down to 23 significant bits.
  [[nodiscard]] Duration max_jitter() const noexcept {
    return Duration{std::int64_t{timing_ >> 9U} << (timing_ >> 3U & 63U)};
  }
  void set_timing(Rhythm rhythm, Duration max_jitter) noexcept {
    const auto count = static_cast<std::uint64_t>(max_jitter.count());
    const auto shift = static_cast<std::uint32_t>(std::bit_width(count >> 23U));
    timing_ = static_cast<std::uint32_t>(count >> shift) << 9U | shift << 3U |
              static_cast<std::uint32_t>(rhythm);
  }

  [[nodiscard]] bool guarded() const noexcept {
    const std::weak_ptr<const void> nobody;
    return guard.owner_before(nobody) || nobody.owner_before(guard);
  }

  /// The deadline of the latest run, kept for when the wall clock is set back. It takes the place
  /// of `first_time`, unless the timer needs that again.
  [[nodiscard]] seam::Atomic<Instant>& last_deadline() noexcept {
    return rare ? rare->last_deadline : first_time;
  }

  const CallableOps* ops = nullptr;
  const char* label = nullptr;
  std::weak_ptr<const void> guard;  // the runner's, and then the ender's
  std::unique_ptr<RareExtras> rare;

  Group* group = nullptr;
  SlotIndex previous_member = SlotIndex::none;  // these two under the group's lock
  SlotIndex next_member = SlotIndex::none;

  std::uint64_t runs = 0;  // the runner's
  /// A Timer counts up here each time that it comes due, which tells one run from the next. Any
  /// other timer counts down the turns that at_most has left it.
  seam::Atomic<std::uint64_t> turns{0};
  /// What Schedule::at named, for Origin::past_time.
  seam::Atomic<Instant> first_time{epoch};
  /// The thread that is in a run. Only that thread cares, so it needs no ordering.
  seam::Atomic<ThreadId> runner{ThreadId::none};

 private:
  std::uint32_t timing_ = 0;  // the jitter's digits:23 and shift:6, and the rhythm:3
};

}  // namespace belfry::detail
