#pragma once

// A timer's interval. set_interval must change it together with the deadline, but it does not fit
// in the State. So the State only says where it is.
//
// The first interval is in the slot, and never changes. Later ones take turns in two cells beside
// the slot. set_interval writes the cell that is not in use, and then one transition sets the
// deadline and names that cell. A mover that has read the old interval loses its own transition.
//
// Two calls of set_interval may want the same spare cell. So a cell is tagged with the version of
// the state that it was written for, and is only overwritten once the state has left that version.
// The first writer's transition can then no longer succeed.

#include <array>
#include <belfry/time.hpp>
#include <chrono>
#include <cstdint>
#include <optional>

#include "os/seam.hpp"
#include "slot/state.hpp"

namespace belfry::detail {

/// The interval of a timer that was added with a time point or a calendar.
inline constexpr Duration no_interval{-1};

inline constexpr Duration long_interval{std::int64_t{1} << 47U};

/// Packs a first interval into the slot's 48 bits, exactly: as nanoseconds up to 39 hours, and
/// beyond that as a negative count of milliseconds. For the rare interval that fits neither form
/// the result is empty, and that interval starts out in a cell.
constexpr std::optional<std::int64_t> pack_interval(Duration interval) noexcept {
  if (interval < long_interval) return interval.count();
  const auto whole = std::chrono::ceil<std::chrono::milliseconds>(interval);
  return whole == interval || interval == forever ? std::optional(-whole.count()) : std::nullopt;
}

constexpr Duration unpack_interval(std::int64_t packed) noexcept {
  if (packed >= no_interval.count()) [[likely]]
    return Duration{packed};
  constexpr auto endless = std::chrono::ceil<std::chrono::milliseconds>(forever);
  return -packed >= endless.count() ? forever : std::chrono::milliseconds{-packed};
}

class IntervalCells {
 public:
  /// The cell that `seen` does not use, as it was at one moment.
  class Spare {
   public:
    /// Whether another call has written it for this very version, and may yet make its transition.
    [[nodiscard]] bool is_reserved() const noexcept { return (found_.high ^ tag_) <= count_mask; }

    /// Fails if anybody has written the cell since it was found, so a slow writer does no harm.
    [[nodiscard]] bool write(Duration interval) noexcept {
      return pair_.compare_exchange(found_, {static_cast<std::uint64_t>(interval.count()),
                                             tag_ | ((found_.high + 1) & count_mask)});
    }

    const IntervalCell name;

   private:
    friend class IntervalCells;

    /// The tag's lowest bits count the writes.
    static constexpr std::uint64_t count_mask = (1U << 13U) - 1;

    Spare(IntervalCell cell, seam::AtomicPair& pair, State seen) noexcept
        : name(cell),
          pair_(pair),
          found_(pair.load()),
          tag_(static_cast<std::uint64_t>(seen.generation()) << generation_shift |
               (static_cast<std::uint64_t>(seen.version()) * 2 + 1) * (count_mask + 1)) {}

    seam::AtomicPair& pair_;
    Pair found_;
    std::uint64_t tag_;
  };

  [[nodiscard]] Duration read(IntervalCell cell) const noexcept {
    return Duration{static_cast<Duration::rep>(cells_[position(cell)].load().low)};
  }

  /// The caller must check that the state is still `seen` before it writes.
  [[nodiscard]] Spare spare(State seen) noexcept {
    const IntervalCell cell =
        seen.interval_cell() == IntervalCell::first ? IntervalCell::second : IntervalCell::first;
    return {cell, cells_[position(cell)], seen};
  }

 private:
  static std::size_t position(IntervalCell cell) noexcept {
    return cell == IntervalCell::first ? 0 : 1;
  }

  std::array<seam::AtomicPair, 2> cells_;
};

}  // namespace belfry::detail
