#pragma once

#include <belfry/time.hpp>
#include <cassert>
#include <chrono>
#include <cstdint>
#include <optional>

#include "slots/key.hpp"

namespace belfry::detail {

/// The interval of a one-shot that was added with a time point.
inline constexpr Duration no_interval{-1};

/// A timer's interval in 48 bits, and exact: in nanoseconds up to 39 hours, and in milliseconds
/// beyond. The rare one that is neither lies in a side block, and this names the block.
class PackedInterval {
 public:
  static constexpr unsigned bits = 48;

  constexpr explicit PackedInterval(std::uint64_t word) noexcept : word_(word) {}

  /// Empty if it needs a block.
  static constexpr std::optional<PackedInterval> of(Duration interval) noexcept {
    const auto count = static_cast<std::uint64_t>(interval.count());
    if (count < in_milliseconds) [[likely]]
      return PackedInterval{count};
    if (interval == no_interval) return PackedInterval{none};
    if (interval == forever) return PackedInterval{endless};
    if (count % std::micro::den != 0) return std::nullopt;
    return PackedInterval{in_milliseconds + count / std::micro::den};
  }
  static constexpr PackedInterval in(BlockIndex block) noexcept {
    return PackedInterval{endless + static_cast<std::uint32_t>(block)};
  }

  [[nodiscard]] constexpr BlockIndex block() const noexcept {
    return word_ > endless ? static_cast<BlockIndex>(word_ - endless) : BlockIndex::none;
  }
  [[nodiscard]] constexpr Duration value() const noexcept {
    assert(block() == BlockIndex::none);
    if (word_ < in_milliseconds) [[likely]]
      return Duration{word_};
    if (word_ < none) return std::chrono::milliseconds{word_ - in_milliseconds};
    return word_ == none ? no_interval : forever;
  }
  [[nodiscard]] constexpr std::uint64_t word() const noexcept { return word_; }

 private:
  static constexpr std::uint64_t in_milliseconds = std::uint64_t{2} << (bits - 2);
  static constexpr std::uint64_t none = std::uint64_t{3} << (bits - 2);
  static constexpr std::uint64_t endless = none + 1;

  std::uint64_t word_;
};

}  // namespace belfry::detail
