#pragma once

#include <compare>
#include <cstdint>

#include "slots/node.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// When a timer needs the timer thread, and whether it asked to be precise. Earlier is less.
class Wake {
 public:
  Wake() noexcept = default;
  constexpr Wake(Instant time, bool precise) noexcept
      : word_(time.time_since_epoch().count() * 2 + (precise ? 0 : 1)) {}

  /// Its deadline plus its slack. When that comes, all that is due by then runs with it.
  static Wake of(const Node& node) noexcept {
    return {plus(node.deadline(), node.traits().slack()), node.traits().has(Flag::precise)};
  }
  static constexpr Wake none() noexcept { return {never, false}; }

  [[nodiscard]] constexpr Instant time() const noexcept { return Instant{Duration{word_ / 2}}; }
  [[nodiscard]] constexpr bool precise() const noexcept { return word_ % 2 == 0; }

  friend constexpr auto operator<=>(Wake, Wake) noexcept = default;

 private:
  std::int64_t word_;
};

}  // namespace belfry::detail
