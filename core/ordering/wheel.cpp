#include "ordering/wheel.hpp"

#include <bit>

namespace belfry::detail {

// A level is a ring: it holds the `level_size` ticks from the cursor's on.
std::optional<std::uint64_t> Wheel::next_occupied(unsigned level,
                                                  std::uint64_t from) const noexcept {
  const std::uint64_t end = tick(cursor_, level) + level_size;
  for (; from < end; from += 64 - from % 64) {
    const auto word = static_cast<std::uint32_t>(from % level_size / 64 * 64);
    const std::uint64_t ahead =
        lists_.occupancy(ListId{first_list_ + level * level_size + word}) >> from % 64;
    if (ahead == 0) continue;
    const std::uint64_t found = from + static_cast<unsigned>(std::countr_zero(ahead));
    return found < end ? std::optional(found) : std::nullopt;
  }
  return std::nullopt;
}

bool Wheel::empty() const noexcept {
  for (unsigned level = 0; level < levels; ++level) {
    if (next_occupied(level, tick(cursor_, level))) return false;
  }
  return true;
}

std::optional<Wheel::Bucket> Wheel::find_first(Instant time) noexcept {
  std::optional<Bucket> first;
  for (unsigned level = 0; level < levels; ++level) {
    if (const auto at = next_occupied(level, tick(cursor_, level))) {
      const Bucket bucket = bucket_at(level, *at);
      if (!first || bucket.start <= first->start) first = bucket;
    }
  }
  earliest_start_ = first ? first->start : Instant::max();
  if (time < earliest_start_) return pass_to(time);
  cursor_ = std::max(cursor_, first->start);
  return first;
}

Wheel::Soonest Wheel::soonest() const noexcept {
  Soonest best;
  if (earliest_start_ == Instant::max()) return best;
  for (unsigned level = 0; level < levels; ++level) {
    auto at = next_occupied(level, tick(cursor_, level));
    for (; at; at = next_occupied(level, *at + 1)) {
      const Bucket bucket = bucket_at(level, *at);
      if (bucket.start > best.wake.time()) break;
      if (wakes_[position(bucket)] < best.wake) best = {wakes_[position(bucket)], bucket};
    }
  }
  return best;
}

}  // namespace belfry::detail
