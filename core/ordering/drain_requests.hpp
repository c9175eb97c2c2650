#pragma once

// How any thread asks that all the commands sent so far be filed, and learns that they are. A cycle
// that is under way may miss those commands, so a request is met by the first that begins after it.

#include <atomic>
#include <cstdint>
#include <limits>

#include "os/seam.hpp"

namespace belfry::detail {

/// A request releases its commands to the cycle that meets it, and that cycle releases its work to
/// `is_met`.
class DrainRequests {
 public:
  enum class Request : std::uint64_t {};

  // ---- Any thread ----

  [[nodiscard]] Request make() noexcept {
    return Request{made_.fetch_add(1, std::memory_order_acq_rel) + 1};
  }
  [[nodiscard]] bool is_met(Request request) const noexcept {
    return Request{met_.load(std::memory_order_acquire)} >= request;
  }

  // ---- The timer thread ----

  void begin_cycle() noexcept { in_hand_ = made_.load(std::memory_order_acquire); }
  /// Whether the cycle that has just ended meets a request.
  [[nodiscard]] bool has_one_in_hand() const noexcept {
    return in_hand_ > met_.load(std::memory_order_relaxed);
  }
  void meet() noexcept { met_.store(in_hand_, std::memory_order_release); }
  /// For a timer thread that ends, and so has no more use for any node.
  void meet_all() noexcept {
    met_.store(std::numeric_limits<std::uint64_t>::max(), std::memory_order_release);
  }

 private:
  seam::Atomic<std::uint64_t> made_{0};
  seam::Atomic<std::uint64_t> met_{0};
  std::uint64_t in_hand_ = 0;
};

}  // namespace belfry::detail
