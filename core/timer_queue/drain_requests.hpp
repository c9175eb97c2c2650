#pragma once

// Lets any thread ask that all the commands sent so far be read, and learn when they have been. A
// full drain that is under way may miss those commands, so a request is met by the first one that
// begins after it.

#include <atomic>
#include <cstdint>
#include <limits>

#include "os/seam.hpp"

namespace belfry::detail {

/// A request releases its thread's commands to the full drain that meets it, and that drain
/// releases its work to `is_fulfilled`.
class DrainRequests {
 public:
  enum class Request : std::uint64_t {};

  // ---- Any thread ----

  [[nodiscard]] Request make() noexcept {
    return Request{made_.fetch_add(1, std::memory_order_acq_rel) + 1};
  }
  [[nodiscard]] bool is_fulfilled(Request request) const noexcept {
    return Request{fulfilled_.load(std::memory_order_acquire)} >= request;
  }

  // ---- The timer thread ----

  void begin_full_drain() noexcept { serving_ = made_.load(std::memory_order_acquire); }
  /// Whether the full drain that has just ended meets a request.
  [[nodiscard]] bool is_serving_one() const noexcept {
    return serving_ > fulfilled_.load(std::memory_order_relaxed);
  }
  void fulfil() noexcept { fulfilled_.store(serving_, std::memory_order_release); }
  /// Meets every request, present and future. A timer thread calls this as it ends, since it has no
  /// more use for any node.
  void fulfil_all() noexcept {
    fulfilled_.store(std::numeric_limits<std::uint64_t>::max(), std::memory_order_release);
  }

 private:
  seam::Atomic<std::uint64_t> made_{0};
  seam::Atomic<std::uint64_t> fulfilled_{0};
  std::uint64_t serving_ = 0;
};

}  // namespace belfry::detail
