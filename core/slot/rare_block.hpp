#pragma once

#include <array>
#include <atomic>
#include <belfry/detail/listen.hpp>
#include <belfry/detail/timer_spec.hpp>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <new>

#include "memory/pool.hpp"
#include "os/seam.hpp"
#include "slot/key.hpp"

namespace belfry::detail {

class LockedCalendar;

/// What a timer with a calendar or a stop token needs besides its Extras. It belongs to the same
/// threads as the Extras do.
struct RareExtras {
  std::shared_ptr<LockedCalendar> calendar;

  /// This is null unless `listener` holds a stop listener.
  const ListenerOps* listener_ops = nullptr;
  // What the listener acts on.
  Engine* engine = nullptr;
  TimerKey key = TimerKey::none;
  OnStopRequest on_stop_request{};

  RareIndex index = RareIndex::none;  // of this block
  alignas(listener_alignment) std::array<std::byte, listener_size> listener;
};

/// Holds a timer's RareExtras. These blocks come from a pool, because malloc is slow when one
/// thread allocates and another frees.
class RareBlock {
 public:
  [[nodiscard]] RareExtras& extras() noexcept {
    return *std::launder(reinterpret_cast<RareExtras*>(bytes_.data()));
  }

  // A stop request may come just before the timer is published, when its listener finds nothing to
  // cancel. So the listener notes the request here and then looks at the timer, and the add
  // publishes the timer and then looks here. All four steps are sequentially consistent, so one of
  // the two acts. The note is a key, as the block may be a later timer's by then.

  void note_stop_request(TimerKey key) noexcept { stopped_.store(key, std::memory_order_seq_cst); }
  [[nodiscard]] bool has_stop_request(TimerKey key) const noexcept {
    return stopped_.load(std::memory_order_seq_cst) == key;
  }

  // ---- For the pool. Relaxed: the top of its stack orders the link. ----
  [[nodiscard]] std::byte* bytes() noexcept { return bytes_.data(); }
  [[nodiscard]] std::uint32_t link() const noexcept {
    return link_.load(std::memory_order_relaxed);
  }
  void set_link(std::uint32_t next) noexcept { link_.store(next, std::memory_order_relaxed); }
  [[nodiscard]] static std::uint64_t age() noexcept { return 0; }
  static void restore_age(std::uint64_t /*age*/) noexcept {}

 private:
  alignas(RareExtras) std::array<std::byte, sizeof(RareExtras)> bytes_{};
  seam::Atomic<TimerKey> stopped_{TimerKey::none};
  seam::Atomic<std::uint32_t> link_{0};
};

using RareBlocks = Pool<RareBlock, RareIndex>;

}  // namespace belfry::detail
