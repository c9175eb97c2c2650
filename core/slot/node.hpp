#pragma once

#include <array>
#include <belfry/detail/traits.hpp>
#include <bit>
#include <cstdint>
#include <cstring>

#include "os/memory.hpp"
#include "slot/key.hpp"
#include "time/instant.hpp"
#include "time/log_scale.hpp"

namespace belfry::detail {

/// Which part of the timer queue a node is in.
enum class Place : std::uint8_t { nowhere, heap_entry, heap_chain, backlog, wheel };

/// A slot's entry in the timer queue (see timer_queue/), which only the timer thread uses. It is
/// allocated with the slot, so inserting a timer needs no memory. A node of all zeroes is not in
/// the timer queue.
class Node {
 public:
  [[nodiscard]] Instant deadline() const noexcept { return std::bit_cast<Instant>(deadline_); }
  [[nodiscard]] Traits traits() const noexcept { return std::bit_cast<Traits>(traits_); }
  // With bit_cast g++ would store the halves apart, and the next load would wait for both.
  void set_deadline(Instant deadline) noexcept { std::memcpy(&deadline_, &deadline, sizeof(Word)); }
  void set_traits(Traits traits) noexcept { std::memcpy(&traits_, &traits, sizeof(Word)); }

  [[nodiscard]] Place place() const noexcept { return Place(place_and_level_ % places); }
  /// The level of the wheel that the node is on, if it is in the wheel.
  [[nodiscard]] unsigned level() const noexcept { return place_and_level_ / places; }
  void set_place(Place place, unsigned level = 0) noexcept {
    place_and_level_ = static_cast<std::uint8_t>(level * places + static_cast<unsigned>(place));
  }

  /// Names a node some way further down the same list, for prefetching. There is room for only the
  /// low bits of its index, so the others are taken from this node's `own` index, and may be wrong.
  [[nodiscard]] SlotIndex hint(SlotIndex own) const noexcept {
    const std::uint32_t low_bits = std::uint32_t{hint_high_} << 16U | hint_low_;
    return SlotIndex{((static_cast<std::uint32_t>(own) & ~hint_mask) | low_bits) + 1};
  }
  void set_hint(SlotIndex later) noexcept {
    const std::uint32_t bits = static_cast<std::uint32_t>(later) - 1;
    hint_high_ = static_cast<std::uint8_t>(bits >> 16U);
    hint_low_ = static_cast<std::uint16_t>(bits);
  }

  /// How long the timer may wait past its deadline. A timer that shares wake-ups gets its slack
  /// when it is inserted.
  [[nodiscard]] Duration slack() const noexcept {
    return log_scale::start_of(traits().slack_step());
  }

  /// Starts to fetch the node, which may lie on two cache lines.
  void prefetch() const noexcept {
    os::prefetch(this);
    os::prefetch(&traits_.back());
  }

  union {
    SlotIndex previous = SlotIndex::none;
    std::uint32_t heap_position;  // for Place::heap_entry, which has nothing before it
  };
  SlotIndex next = SlotIndex::none;

 private:
  using Word = std::array<std::uint32_t, 2>;  // in halves, so that a node needs no padding

  static constexpr unsigned places = 8;  // room for every Place
  static constexpr std::uint32_t hint_mask = (1U << 24U) - 1;

  std::uint8_t place_and_level_ = 0;
  // The hint is stored less one, so that it never names index zero. It is not a bit-field, as that
  // would make each write wait for a read.
  std::uint8_t hint_high_ = 0;
  std::uint16_t hint_low_ = 0;
  Word deadline_{};
  Word traits_{};
};

}  // namespace belfry::detail
