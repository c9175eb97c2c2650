#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "slots/key.hpp"
#include "slots/traits.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// Where a node is filed. The wheel's levels follow `wheel`, in order.
enum class Place : std::uint8_t { nowhere, heap_entry, heap_chain, due, held_back, wheel };

/// The timer thread's private note on one slot; ordering/ gives it meaning. It is allocated with
/// the slot, so filing a timer needs no memory. All zeroes means that it is filed nowhere.
class Node {
 public:
  [[nodiscard]] Instant deadline() const noexcept { return std::bit_cast<Instant>(deadline_); }
  [[nodiscard]] Traits traits() const noexcept { return std::bit_cast<Traits>(traits_); }
  void set_deadline(Instant deadline) noexcept { deadline_ = std::bit_cast<Word>(deadline); }
  void set_traits(Traits traits) noexcept { traits_ = std::bit_cast<Word>(traits); }

  /// Once the timer is due its sequence has done its work, and its generation takes those bits.
  [[nodiscard]] Generation generation() const noexcept { return Generation{traits().sequence()}; }
  void set_generation(Generation generation) noexcept {
    set_traits(traits().with_sequence(static_cast<std::uint64_t>(generation)));
  }

  [[nodiscard]] Place place() const noexcept { return static_cast<Place>(place_); }
  void set_place(Place place) noexcept { place_ = static_cast<unsigned>(place) & 15U; }

  /// Only a hint: a node some way further down its list.
  [[nodiscard]] SlotIndex ahead() const noexcept { return static_cast<SlotIndex>(ahead_); }
  void set_ahead(SlotIndex ahead) noexcept {
    ahead_ = static_cast<std::uint32_t>(ahead) & ((1U << index_bits) - 1);
  }

  union {
    SlotIndex previous = SlotIndex::none;
    std::uint32_t heap_position;  // for Place::heap_entry, which has nothing before it
  };
  SlotIndex next = SlotIndex::none;

 private:
  using Word = std::array<std::uint32_t, 2>;  // in halves, so that a node needs no padding

  std::uint32_t place_ : 4 = 0;
  std::uint32_t ahead_ : index_bits = 0;
  Word deadline_{};
  Word traits_{};
};

}  // namespace belfry::detail
