#include "timer_queue/wheel.hpp"

#include <algorithm>
#include <bit>

namespace belfry::detail {

[[gnu::noinline]] bool Wheel::allocate() noexcept {
  buckets_ = static_cast<Bucket*>(os::allocate_zeroed(bytes, os::Pages::small));
  return buckets_ != nullptr;
}

[[gnu::noinline]] void Wheel::occupy(BucketId id, Bucket& bucket) noexcept {
  bucket.latest_wakeup = Wakeup::none();
  bucket.first_shared = never;
  bucket.sorted = true;
  bucket.cascading = false;
  occupied_[position(id) / 64] |= std::uint64_t{1} << position(id) % 64;
  occupied_words_ |= 1U << position(id) / 64;
  earliest_start_ = std::min(earliest_start_, id.start());
}

// Cancels can empty a large bucket long before it starts. `earliest_start_` and `earliest_cascade_`
// then move on to the next bucket, so that `first_cascade` still has an answer.
[[gnu::noinline]] void Wheel::vacate(BucketId id) noexcept {
  const std::uint32_t word = position(id) / 64;
  occupied_[word] &= ~(std::uint64_t{1} << position(id) % 64);
  if (occupied_[word] == 0) occupied_words_ &= ~(1U << word);
  if (&(*this)[id] != first_to_cascade_) return;
  find_first();
  find_first_to_cascade();
}

// A level wraps around: it holds the `level_size` ticks from the cursor's on.
inline std::optional<Wheel::BucketId> Wheel::next_occupied(unsigned level,
                                                           std::uint64_t from) const noexcept {
  const std::uint64_t end = tick(cursor_, level) + level_size;
  for (; from < end; from += 64 - from % 64) {
    const std::uint64_t ahead = occupied_[position({level, from}) / 64] >> from % 64;
    if (ahead == 0) continue;
    const std::uint64_t found = from + static_cast<unsigned>(std::countr_zero(ahead));
    return found < end ? std::optional(BucketId{level, found}) : std::nullopt;
  }
  return std::nullopt;
}

/// Visits the first bucket of each level that has one, finest first.
template <class Visit>
void Wheel::for_each_level(const Visit& visit) const noexcept {
  for (std::uint32_t words = occupied_words_; words != 0;) {
    const unsigned level = static_cast<unsigned>(std::countr_zero(words)) / words_per_level;
    words &= ~0U << (level + 1) * words_per_level;
    const std::optional<BucketId> first = next_occupied(level, tick(cursor_, level));
    assert(first && first->start() >= cursor_);
    visit(*first);
  }
}

/// Visits each bucket that could need attention by `limit`, which `visit` may lower. The caller
/// knows that no large bucket needs to cascade before `no_cascade_before`.
template <class Visit>
void Wheel::for_each_that_may_come_before(const Instant& limit, Instant no_cascade_before,
                                          const Visit& visit) const noexcept {
  for_each_level([&](BucketId first) {
    const Duration most_ahead = size_ > steps_per_batch
                                    ? time_to_cascade(size_ + cascade_step, first.level)
                                    : Duration::zero();
    for (std::optional at = first; at; at = next_occupied(first.level, at->tick + 1)) {
      if (at->start() > limit && std::max(at->start() - most_ahead, no_cascade_before) > limit)
        return;
      visit(*at);
    }
  });
}

// Of two buckets that start together the coarser comes first, as it may hold an earlier timer.
std::optional<Wheel::BucketId> Wheel::find_first() noexcept {
  std::optional<BucketId> first;
  for_each_level([&](BucketId id) {
    if (!first || id.start() <= first->start()) first = id;
  });
  earliest_start_ = first ? first->start() : Instant::max();
  return first;
}

std::optional<Wheel::BucketId> Wheel::find_first_to_cascade() noexcept {
  std::optional<BucketId> large;
  earliest_cascade_ = Instant::max();
  first_to_cascade_ = nullptr;
  for_each_that_may_come_before(earliest_cascade_, epoch, [&](BucketId id) {
    if (!(*this)[id].large() || cascade_time(id) >= earliest_cascade_) return;
    earliest_cascade_ = cascade_time(id);
    first_to_cascade_ = &(*this)[id];
    large = id;
  });
  return large;
}

std::optional<Wheel::BucketId> Wheel::find_large(Instant now) noexcept {
  const std::optional<BucketId> large = find_first_to_cascade();
  if (!large || now < earliest_cascade_) return std::nullopt;
  if (large->level == 0) return large;

  // Its timers fit the finer level only once the cursor is within one width of its start.
  const Instant needed = plus(large->start(), -large->width());
  const std::optional<BucketId> first = find_first();
  move_cursor_to(std::max(needed, cursor_));
  return first->start() < needed ? first : large;
}

Rank Wheel::floor() const noexcept {
  Rank least{Instant::max()};
  for_each_level([&](BucketId id) {
    const Bucket& bucket = (*this)[id];
    least = std::min(least,
                     bucket.sorted ? Rank::of(*bucket.list.front(nodes_).node) : Rank{id.start()});
  });
  return least;
}

Wheel::Soonest Wheel::soonest(Wakeup limit, Instant last_busy) const noexcept {
  Soonest best{limit, std::nullopt};
  Instant time = limit.time();
  if (std::min(earliest_start_, earliest_cascade_) > time) return best;
  for_each_that_may_come_before(time, earliest_cascade_, [&](BucketId id) {
    const Bucket& bucket = (*this)[id];
    const Wakeup wakeup = bucket.large() ? Wakeup(cascade_time(id)) : bucket.wakeup(last_busy);
    if (wakeup >= best.wakeup) return;
    best = {wakeup, id};
    time = wakeup.time();
  });
  return best;
}

}  // namespace belfry::detail
