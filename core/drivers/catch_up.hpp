#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <limits>

#include "engine/counters.hpp"
#include "engine/engine.hpp"
#include "os/seam.hpp"

namespace belfry::detail {

/// How another thread waits for the timer thread to deal with all the commands sent so far.
class CatchUp {
 public:
  /// False if the timer thread has not been round for a second, as when it is stuck in a callback.
  /// The request releases the commands to the passes that meet it, and the answer their work.
  [[nodiscard]] bool request(Engine& engine) noexcept {
    const std::uint64_t mine = requests_.fetch_add(1, std::memory_order_acq_rel) + 1;
    std::uint64_t rounds = rounds_.get();
    Instant last_progress = engine.clocks.now(ClockKind::steady);
    while (met_.load(std::memory_order_acquire) < mine) {
      engine.doorbell.wake_now();
      seam::back_off();
      const Instant now = engine.clocks.now(ClockKind::steady);
      if (rounds != rounds_.get()) rounds = rounds_.get(), last_progress = now;
      if (now - last_progress > patience) return false;
    }
    return true;
  }

  // ---- The timer thread ----

  [[nodiscard]] std::uint64_t begin_round() noexcept {
    rounds_.add();
    return requests_.load(std::memory_order_acquire);
  }
  [[nodiscard]] bool is_new(std::uint64_t met) const noexcept {
    return met > met_.load(std::memory_order_relaxed);
  }
  void answer(std::uint64_t met) noexcept { met_.store(met, std::memory_order_release); }
  void answer_all() noexcept { answer(std::numeric_limits<std::uint64_t>::max()); }

 private:
  static constexpr std::chrono::seconds patience{1};

  seam::Atomic<std::uint64_t> requests_{0};
  seam::Atomic<std::uint64_t> met_{0};
  Tally<std::uint64_t> rounds_;
};

}  // namespace belfry::detail
