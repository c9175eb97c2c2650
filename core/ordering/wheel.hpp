#pragma once

#include <array>
#include <cassert>
#include <chrono>
#include <cstdint>
#include <optional>

#include "commands/budget.hpp"
#include "ordering/node_list.hpp"
#include "ordering/rank.hpp"
#include "ordering/wake.hpp"

namespace belfry::detail {

/// A hierarchical timing wheel: it parks a timer in O(1) until the timer is nearly due.
///
/// A timer goes to the finest level that reaches its deadline from the cursor. Buckets are 4 us
/// wide on level 0, then 524 us, 67 ms, 8.6 s and so on. When a bucket is opened, its timers move
/// to finer levels or to the heap. Deadlines are never rounded, and the wheel does not tick: each
/// bucket remembers when its first timer needs attention.
///
/// A bucket of more than a slice is *large*, and asks to be opened ahead of its start, by the time
/// that its timers will take. A level reaches across two buckets of the next, which leaves room for
/// that; for more room the cursor runs ahead of the clock.
class Wheel {
 public:
  static constexpr unsigned finest_shift = 12;
  static constexpr unsigned level_shift = 7;
  static constexpr unsigned levels = 7;  // enough for any Instant
  static constexpr std::uint32_t level_size = 2U << level_shift;

  struct BucketId {
    [[nodiscard]] constexpr Duration width() const noexcept {
      return Duration{std::int64_t{1} << shift(level)};
    }
    /// Nothing in it is earlier.
    [[nodiscard]] Instant start() const noexcept { return Instant{Duration{tick << shift(level)}}; }

    unsigned level;
    std::uint64_t tick;
  };

  struct alignas(cache_line) Bucket {
    [[nodiscard]] bool large() const noexcept { return list.size() > slice; }

    NodeList list;
    /// It is not raised when a timer leaves, so it can be too early, but never too late.
    Wake wake;
    bool sorted;  // its timers arrived in order
    bool opened;  // and not yet emptied
  };

  explicit Wheel(const Nodes& nodes) noexcept : nodes_(nodes) {}
  Wheel(const Wheel&) = delete;
  Wheel& operator=(const Wheel&) = delete;
  ~Wheel() { os::free_zeroed(buckets_, bytes); }

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] Bucket& operator[](BucketId id) const noexcept { return buckets_[position(id)]; }

  /// Moves the cursor up to `time`, but not past the start of a bucket. It goes back if all are
  /// empty.
  void pass_to(Instant time) noexcept {
    if (empty()) earliest_start_ = Instant::max();
    const Instant aligned = BucketId{0, tick(smaller(time, earliest_start_), 0)}.start();
    cursor_ = empty() ? aligned : larger(cursor_, aligned);
  }

  /// False if the cursor has passed its deadline, or there is no memory for the buckets.
  [[nodiscard]] bool insert(Filed timer) noexcept {
    const Instant deadline = timer.node->deadline();
    if ((buckets_ == nullptr && !allocate()) || deadline < cursor_) return false;
    unsigned level = 0;
    while (tick(deadline, level) - tick(cursor_, level) >= level_size) ++level;
    assert(level < levels);
    const BucketId id{level, tick(deadline, level)};
    Bucket& bucket = (*this)[id];
    if (bucket.list.empty()) occupy(id, bucket);
    bucket.sorted =
        bucket.sorted &&
        (bucket.list.empty() || !(Rank::of(*timer.node) < Rank::of(nodes_[bucket.list.last()])));
    bucket.wake = smaller(bucket.wake, Wake::of(*timer.node));
    bucket.list.push_back(nodes_, timer, Place(static_cast<unsigned>(Place::wheel) + level));
    ++size_;
    if (bucket.large()) earliest_opening_ = smaller(earliest_opening_, opening_time(id));
    return true;
  }

  void erase(Filed timer) noexcept {
    const unsigned level =
        static_cast<unsigned>(timer.node->place()) - static_cast<unsigned>(Place::wheel);
    assert(level < levels);
    const BucketId id{level, tick(timer.node->deadline(), level)};
    (*this)[id].list.erase(nodes_, timer);
    note_removal(id);
  }
  /// A large bucket that has been opened wants attention until it is large no more.
  void mark_opened(BucketId id) noexcept {
    (*this)[id].opened = true;
    if ((*this)[id].large()) earliest_opening_ = epoch;
  }
  [[nodiscard]] Filed pop_front(BucketId id) noexcept {
    const Filed first = (*this)[id].list.pop_front(nodes_);
    note_removal(id);
    return first;
  }

  /// The bucket that starts first, if it starts by `time`. The cursor moves up to that bucket or,
  /// if there is none, to `time`.
  [[nodiscard]] std::optional<BucketId> advance(Instant time) noexcept {
    if (time >= earliest_start_) {
      const std::optional<BucketId> first = find_first();
      if (first && first->start() <= time) return pass_to(time), first;
    }
    pass_to(time);
    return std::nullopt;
  }

  /// The bucket to open next, if a large one wants opening by `now`. The cursor moves as far as
  /// that needs.
  [[nodiscard]] std::optional<BucketId> advance_for_large(Instant now) noexcept {
    return may_want_opening_by(now) ? find_large(now) : std::nullopt;
  }

  [[nodiscard]] bool may_start_by(Instant time) const noexcept {
    return !empty() && earliest_start_ <= time;
  }
  [[nodiscard]] bool may_want_opening_by(Instant now) const noexcept {
    return earliest_opening_ <= now;
  }

  /// Nothing in the wheel ranks before this.
  [[nodiscard]] Rank floor() const noexcept;

  /// The bucket that needs attention first.
  struct Soonest {
    Wake wake = Wake::none();
    std::optional<BucketId> bucket;
  };
  /// Only what comes before `limit` is looked for.
  [[nodiscard]] Soonest soonest(Wake limit) const noexcept;

 private:
  static constexpr std::uint32_t words_per_level = level_size / 64;
  static constexpr std::size_t bytes = sizeof(Bucket) * levels * level_size;

  /// What one timer is allowed for each move on its way down: a few times what it usually takes.
  static constexpr Duration time_per_move{64};
  static constexpr Duration time_to_open(std::uint32_t timers, unsigned level) noexcept {
    return time_per_move * timers * (smaller(level, 3U) + 2);
  }

  static constexpr unsigned shift(unsigned level) noexcept {
    return finest_shift + level * level_shift;
  }
  static std::uint64_t tick(Instant time, unsigned level) noexcept {
    return static_cast<std::uint64_t>(time.time_since_epoch().count()) >> shift(level);
  }
  static std::uint32_t position(BucketId id) noexcept {
    return id.level * level_size + static_cast<std::uint32_t>(id.tick % level_size);
  }

  /// Of a large bucket.
  [[nodiscard]] Instant opening_time(BucketId id) const noexcept {
    const Bucket& bucket = (*this)[id];
    return bucket.opened ? epoch : plus(id.start(), -time_to_open(bucket.list.size(), id.level));
  }

  void note_removal(BucketId id) noexcept {
    --size_;
    if (!(*this)[id].list.empty()) return;
    const std::uint32_t word = position(id) / 64;
    occupied_[word] &= ~(std::uint64_t{1} << position(id) % 64);
    if (occupied_[word] == 0) occupied_words_ &= ~(1U << word);
  }

  [[nodiscard]] bool allocate() noexcept;
  void occupy(BucketId id, Bucket& bucket) noexcept;
  [[nodiscard]] std::optional<BucketId> next_occupied(unsigned level,
                                                      std::uint64_t from) const noexcept;
  template <class Visit>
  void for_each_level(const Visit& visit) const noexcept;
  template <class Visit>
  void for_each_that_may_come_before(const Instant& limit, Instant no_opening_before,
                                     const Visit& visit) const noexcept;
  [[nodiscard]] std::optional<BucketId> find_first() noexcept;
  [[nodiscard]] std::optional<BucketId> find_large(Instant now) noexcept;

  const Nodes& nodes_;
  Bucket* buckets_ = nullptr;  // made on first use
  std::uint32_t size_ = 0;
  std::uint32_t occupied_words_ = 0;
  /// The start of a finest bucket, and never past the start of an occupied one.
  Instant cursor_ = epoch;
  // No bucket starts, and no large one wants opening, before these.
  Instant earliest_start_ = Instant::max();
  Instant earliest_opening_ = Instant::max();
  std::array<std::uint64_t, std::size_t{levels} * words_per_level> occupied_{};
};

}  // namespace belfry::detail
