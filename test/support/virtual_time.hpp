#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support/testing.hpp"

namespace belfry::test {

using Times = std::vector<Duration>;

/// A calendar.
inline std::optional<WallTime> on_the_hour(WallTime after) {
  return std::chrono::floor<std::chrono::hours>(after) + std::chrono::hours{1};
}

/// The fixture of the logic tests.
class OnVirtualTime : public testing::Test {
 protected:
  [[nodiscard]] Duration elapsed() const { return timers.now() - start; }

  /// A callback that adds the time of each run to `runs`.
  std::function<void()> record() {
    return [this] { runs.push_back(elapsed()); };
  }

  /// A callback that adds a letter to `order`.
  std::function<void()> write(char letter) {
    return [this, letter] { order += letter; };
  }

  Times runs;
  std::string order;
  VirtualTimers timers;
  const TimePoint start = timers.now();
};

}  // namespace belfry::test
