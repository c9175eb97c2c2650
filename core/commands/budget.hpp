#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "os/seam.hpp"

namespace belfry::detail {

/// The timer thread does its bookkeeping in batches of this many steps, and looks for due work
/// between them. A step moves one timer or reads one command, so even if each misses the cache, a
/// batch takes some tens of microseconds. Looking for due work costs little beside that.
inline constexpr std::size_t steps_per_batch = seam::tiny_budgets ? 3 : 256;

/// How far a piece of work got within its budget.
enum class Progress : bool { unfinished, done };

/// The steps that a piece of work may still take.
class Budget {
 public:
  constexpr explicit Budget(std::size_t steps = steps_per_batch) noexcept : left_(steps) {}
  static constexpr Budget unlimited() noexcept {
    return Budget(std::numeric_limits<std::size_t>::max());
  }

  [[nodiscard]] std::size_t left() const noexcept { return left_; }
  [[nodiscard]] bool spent() const noexcept { return left_ == 0; }
  /// The result of work that stops only when it is done or has spent the budget.
  [[nodiscard]] Progress progress() const noexcept {
    return spent() ? Progress::unfinished : Progress::done;
  }
  void spend(std::size_t steps = 1) noexcept { left_ -= std::min(steps, left_); }

 private:
  std::size_t left_;
};

}  // namespace belfry::detail
