#pragma once

#include <array>
#include <atomic>
#include <belfry/detail/plan.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slots/state.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// What starting a run would do to its timer.
struct Turn {
  State state = State::last();
  std::uint64_t reached = 0;  // later grid points that are already past
  std::uint64_t skipped = 0;  // those of them that will get no run
};

/// What only some timers need: repeats, jitter, a guard, a stop token. It lies beside the slot, in
/// memory that a plain one-shot never touches, and is reused with it.
///
/// The plain members are fixed before the timer is published, or belong to the runner. The relaxed
/// ones are each written just before a step of the slot's state, which publishes them; in a race
/// between two such writers, either value is right.
class alignas(cache_line) Extras {
 public:
  /// What runs user code when it is released, and so goes with the callable.
  struct Ties {
    std::weak_ptr<const void> guard;
    std::shared_ptr<void> stop_listener;
  };

  /// `overdue` is how far in the past the timer's first deadline was.
  void open(const Plan& plan, Duration overdue, std::uint64_t seed) noexcept;
  void close() noexcept { std::destroy_at(&ties()); }
  [[nodiscard]] Ties& ties() noexcept { return *std::launder(reinterpret_cast<Ties*>(&ties_)); }

  [[nodiscard]] bool repeats() const noexcept { return repeats_; }
  [[nodiscard]] bool guarded() const noexcept { return guarded_; }
  [[nodiscard]] bool jittered() const noexcept { return max_jitter_ > Duration::zero(); }

  /// The jitter of the run ahead. The state's deadline leaves it out, so the grid cannot drift.
  [[nodiscard]] Duration jitter() const noexcept {
    return Duration{jitter_.load(std::memory_order_relaxed)};
  }

  /// For a move, or a run that has started: the next deadline is on the grid, with new jitter.
  void begin_next_wait() noexcept;

  /// Changes nothing, as the caller may yet lose the race to start.
  [[nodiscard]] Turn next_turn(Instant deadline, Duration period, Instant now) const noexcept;
  /// By the runner, once it has won.
  void take_turn() noexcept;
  std::uint64_t count_run() noexcept { return ++runs_; }

  /// A stop request may come before the timer is published. The listener sets this and then pins,
  /// and the adder publishes and then reads this, so one of them acts.
  void note_stop_request() noexcept { stop_requested_.store(true, std::memory_order_seq_cst); }
  [[nodiscard]] bool stop_requested() const noexcept {
    return stop_requested_.load(std::memory_order_seq_cst);
  }

 private:
  void draw_jitter() noexcept;

  alignas(Ties) std::array<std::byte, sizeof(Ties)> ties_{};
  Repeat repeat_{};
  bool repeats_ = false;
  bool guarded_ = false;
  seam::Atomic<bool> stop_requested_{false};
  Duration max_jitter_{};
  std::uint64_t runs_ = 0;
  seam::Atomic<std::uint64_t> turns_left_{0};
  seam::Atomic<Duration::rep> off_grid_{0};  // a past first deadline was moved up by this much
  seam::Atomic<Duration::rep> jitter_{0};
  seam::Atomic<std::uint64_t> dice_{0};
};

}  // namespace belfry::detail
