#pragma once

#include <array>
#include <bit>
#include <cstdint>

#include "slots/due_run.hpp"
#include "slots/key.hpp"
#include "slots/traits.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// The timer thread's private note on one slot; ordering/ gives it meaning. It is allocated with
/// the slot, so filing a timer needs no memory. All zeroes means that it is filed nowhere.
class Node {
 public:
  // While the timer waits for its deadline, which here includes its jitter.
  [[nodiscard]] Instant deadline() const noexcept { return std::bit_cast<Instant>(time_); }
  [[nodiscard]] Traits traits() const noexcept { return std::bit_cast<Traits>(detail_); }
  void set_deadline(Instant deadline) noexcept { time_ = std::bit_cast<Word>(deadline); }
  void set_traits(Traits traits) noexcept { detail_ = std::bit_cast<Word>(traits); }

  // Once it is due, in the same bytes.
  [[nodiscard]] DueRun run() const noexcept {
    return {std::bit_cast<TimerKey>(detail_), deadline()};
  }
  void set_run(DueRun run) noexcept {
    detail_ = std::bit_cast<Word>(run.key);
    set_deadline(run.deadline);
  }

  std::uint32_t previous = 0;
  std::uint32_t next = 0;
  SlotIndex ahead = SlotIndex::none;  // only a hint: a node some way further down its list

 private:
  using Word = std::array<std::uint32_t, 2>;  // in halves, so that a node needs no padding

  Word time_{};
  Word detail_{};
};

}  // namespace belfry::detail
