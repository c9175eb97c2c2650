#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <belfry/detail/callable.hpp>
#include <cstddef>
#include <cstdint>
#include <new>

#include "os/seam.hpp"
#include "slots/extras.hpp"
#include "slots/lease.hpp"

namespace belfry::detail {

/// A side block holds one thing that does not fit a slot: a timer's Extras and their lease, a
/// larger callable, or an interval that cannot be packed.
class alignas(inline_alignment) Block {
 public:
  [[nodiscard]] Extras& extras() noexcept {
    return *std::launder(reinterpret_cast<Extras*>(bytes_.data()));
  }
  [[nodiscard]] Lease lease() noexcept { return Lease(word_); }

  /// The block may have been reused by the time that this is read, so the reader then checks the
  /// state that named it. The acquire keeps that check behind this; the release is its partner.
  [[nodiscard]] Duration interval() const noexcept {
    return Duration{static_cast<Duration::rep>(word_.load(std::memory_order_acquire))};
  }
  void set_interval(Duration interval) noexcept {
    word_.store(static_cast<std::uint64_t>(interval.count()), std::memory_order_release);
  }

  // ---- For pool.hpp: as Slot's ----
  [[nodiscard]] std::byte* spare_bytes() noexcept { return bytes_.data(); }
  [[nodiscard]] std::uint32_t next_batch() const noexcept {
    return static_cast<std::uint32_t>(word_.load(std::memory_order_relaxed));
  }
  void set_next_batch(std::uint32_t next) noexcept { word_.store(next, std::memory_order_release); }
  [[nodiscard]] static std::uint64_t age() noexcept { return 0; }
  static void restore_age(std::uint64_t /*age*/) noexcept {}

 private:
  std::array<std::byte, std::max(sizeof(Extras), block_size)> bytes_{};
  seam::Atomic<std::uint64_t> word_{0};
};

}  // namespace belfry::detail
