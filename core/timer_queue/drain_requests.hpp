#pragma once

// How any thread asks that all the commands sent so far be filed, and learns that they are. A cycle
// that is under way may miss those commands, so a request is met by the first that begins after it.

#include <atomic>
#include <cstdint>
#include <limits>

#include "os/seam.hpp"

namespace belfry::detail {

/// A request releases its commands to the cycle that meets it, and that cycle releases its work to
/// `is_fulfilled`.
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
  /// Whether the cycle that has just ended meets a request.
  [[nodiscard]] bool is_serving_one() const noexcept {
    return serving_ > fulfilled_.load(std::memory_order_relaxed);
  }
  void fulfil() noexcept { fulfilled_.store(serving_, std::memory_order_release); }
  /// For a timer thread that ends, and so has no more use for any node.
  void fulfil_all() noexcept {
    fulfilled_.store(std::numeric_limits<std::uint64_t>::max(), std::memory_order_release);
  }

 private:
  seam::Atomic<std::uint64_t> made_{0};
  seam::Atomic<std::uint64_t> fulfilled_{0};
  std::uint64_t serving_ = 0;
};

}  // namespace belfry::detail
