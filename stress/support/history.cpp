#include "support/history.hpp"

#include <algorithm>

#include "support/tally.hpp"
#include "support/verdict.hpp"

namespace stress {

TimePoint Move::floor(TimePoint moment) const noexcept {
  return (target.from_its_moment ? std::max(began, moment) : began) + target.least;
}

TimePoint Move::ceiling() const noexcept { return ended + std::max(target.most, Duration::zero()); }

TimePoint last_certain_start(std::span<const Move> moves, TimePoint time) {
  TimePoint last = TimePoint::min();
  for (const Move& move : moves) {
    if (move.ended < time) last = std::max(last, move.began);
  }
  return last;
}

std::vector<Move> overlapping(std::span<const Move> moves, Span during) {
  std::vector<Move> found;
  for (const Move& move : moves) {
    if (move.began <= during.ended && move.ended >= during.began) found.push_back(move);
  }
  return found;
}

void require_far_move(std::span<const Move> moves, TimePoint asked) {
  const Span since{last_certain_start(moves, asked), TimePoint::max()};
  const auto far = [](const Move& move) { return move.target.most >= far_off; };
  require(std::ranges::any_of(overlapping(moves, since), far), "a move to an earlier time holds");
}

}  // namespace stress
