#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "ordering/node_lists.hpp"
#include "ordering/wake.hpp"

namespace belfry::detail {

/// A hierarchical timing wheel: it parks a timer in O(1) until the timer is nearly due.
///
/// A timer goes to the finest level that reaches its deadline from the cursor. Buckets are 4 us
/// wide on level 0, then 1 ms, 268 ms, 69 s and so on. A bucket is opened when time reaches its
/// start, and its timers move to finer levels, or to the heap. Deadlines are never rounded, and the
/// wheel does not tick: each bucket remembers when its first timer needs attention.
class Wheel {
 public:
  static constexpr unsigned finest_shift = 12;
  static constexpr unsigned level_bits = 8;
  static constexpr unsigned levels = 7;  // enough for any Instant
  static constexpr std::uint32_t level_size = 1U << level_bits;
  static constexpr std::uint32_t size = levels * level_size;

  /// A wheel's buckets for each clock, then a due list for each priority.
  static constexpr auto first_due_list = static_cast<std::uint32_t>(size * all_clocks.size());
  using Lists = NodeLists<first_due_list + priority_count>;

  struct Bucket {
    ListId list;
    unsigned level;
    Instant start;  // nothing in it is earlier; the epoch for the one that takes overdue timers
  };

  Wheel(Lists& lists, ClockKind clock) noexcept
      : lists_(lists), first_list_(static_cast<std::uint32_t>(clock) * size) {}

  [[nodiscard]] bool empty() const noexcept;

  void insert(SlotIndex index, Node& node) noexcept {
    const Instant deadline = larger(node.deadline(), cursor_);
    unsigned level = 0;
    while (tick(deadline, level) - tick(cursor_, level) >= level_size) ++level;
    const Bucket bucket = bucket_at(level, tick(deadline, level));
    Wake& wake = wakes_[position(bucket)];
    wake = lists_.empty(bucket.list) ? Wake::of(node) : std::min(wake, Wake::of(node));
    lists_.push_back(bucket.list, index, node);
    earliest_start_ = std::min(earliest_start_, bucket.start);
  }

  /// The bucket that starts first, if it starts by `time`. The cursor moves up to that bucket or,
  /// if there is none, to `time`.
  [[nodiscard]] std::optional<Bucket> advance(Instant time) noexcept {
    return time >= earliest_start_ ? find_first(time) : pass_to(time);
  }

  /// The bucket whose wake comes first. A wake is not raised when a timer leaves, so it can be
  /// too early, but never too late.
  struct Soonest {
    Wake wake = Wake::none();
    std::optional<Bucket> bucket;
  };
  [[nodiscard]] Soonest soonest() const noexcept;

 private:
  static constexpr unsigned shift(unsigned level) noexcept {
    return finest_shift + level * level_bits;
  }
  static std::uint64_t tick(Instant time, unsigned level) noexcept {
    return static_cast<std::uint64_t>(time.time_since_epoch().count()) >> shift(level);
  }

  [[nodiscard]] Bucket bucket_at(unsigned level, std::uint64_t at) const noexcept {
    const ListId list{first_list_ + level * level_size +
                      static_cast<std::uint32_t>(at % level_size)};
    const bool takes_overdue = level == 0 && at == tick(cursor_, 0);
    return {list, level, takes_overdue ? epoch : Instant{Duration{at << shift(level)}}};
  }
  [[nodiscard]] std::uint32_t position(const Bucket& bucket) const noexcept {
    return static_cast<std::uint32_t>(bucket.list) - first_list_;
  }
  [[nodiscard]] std::optional<std::uint64_t> next_occupied(unsigned level,
                                                           std::uint64_t from) const noexcept;
  std::optional<Bucket> find_first(Instant time) noexcept;
  std::optional<Bucket> pass_to(Instant time) noexcept {
    cursor_ = earliest_start_ == Instant::max() ? time : std::max(cursor_, time);
    return std::nullopt;
  }

  Lists& lists_;
  std::uint32_t first_list_;
  /// Never past the start of a bucket. It goes back only when all are empty.
  Instant cursor_ = epoch;
  Instant earliest_start_ = Instant::max();  // no bucket starts before this
  std::array<Wake, size> wakes_;             // meaningful only where occupied
};

}  // namespace belfry::detail
