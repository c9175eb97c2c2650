#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cassert>
#include <chrono>
#include <cstdint>
#include <optional>

#include "commands/budget.hpp"
#include "timer_queue/node_list.hpp"
#include "timer_queue/rank.hpp"
#include "timer_queue/wakeup.hpp"

namespace belfry::detail {

/// A hierarchical timing wheel: it parks a timer in O(1) until the timer is nearly due.
///
/// A timer goes to the finest level that reaches its deadline from the cursor. Buckets are 16 us
/// wide on level 0, then 2 ms, 268 ms, 34 s and so on. The wheel does not tick: each bucket
/// remembers when its first timer needs attention.
///
/// The wheel cascades because deadlines are never rounded, and runs must start in exact order. A
/// bucket does not sort its timers, so it cannot simply fire them all. As its time nears they move
/// to finer levels, and at last to the heap. A 30 s timeout, for example, starts in a bucket 268 ms
/// wide. Most timeouts are cancelled long before they would move, and so never pay for sorting.
///
/// A bucket with more timers than one batch can move is *large*. To cascade it at its start would
/// make them late, so it cascades earlier, by the time that they will take. A level reaches across
/// two buckets of the next, which leaves room for that; for more room the cursor runs ahead of the
/// clock.
class Wheel {
 public:
  static constexpr unsigned finest_shift = 14;
  static constexpr unsigned level_shift = 7;
  static constexpr unsigned levels = 7;  // enough for any Instant
  static constexpr std::uint32_t level_size = 2U << level_shift;

  struct BucketId {
    [[nodiscard]] constexpr Duration width() const noexcept {
      return Duration{std::int64_t{1} << shift(level)};
    }
    /// No deadline in the bucket is earlier than this.
    [[nodiscard]] Instant start() const noexcept { return Instant{Duration{tick << shift(level)}}; }

    unsigned level;
    std::uint64_t tick;
  };

  struct alignas(cache_line) Bucket {
    [[nodiscard]] bool large() const noexcept { return list.size() > steps_per_batch; }
    /// Does for the whole bucket what Wakeup::of does for one timer.
    [[nodiscard]] Wakeup wakeup(Instant last_busy) const noexcept {
      const Duration slack = latest_wakeup.time() - first_shared;
      return std::min(latest_wakeup, Wakeup::unless_busy(first_shared, last_busy + slack));
    }

    NodeList list;
    // These are not raised when a timer leaves, so they can be too early, but never too late.
    Wakeup latest_wakeup;
    Instant first_shared;  // the first deadline of a timer that shares wake-ups
    bool sorted;           // its timers arrived in order
    bool cascading;        // it has begun to cascade, and is not yet empty
  };

  explicit Wheel(const Nodes& nodes) noexcept : nodes_(nodes) {}
  Wheel(const Wheel&) = delete;
  Wheel& operator=(const Wheel&) = delete;
  ~Wheel() { os::free_zeroed(buckets_, bytes); }

  [[nodiscard]] bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] Bucket& operator[](BucketId id) const noexcept { return buckets_[position(id)]; }

  /// Moves the cursor up to `time`, but not past the start of an occupied bucket. The cursor can go
  /// back only if the wheel is empty.
  void move_cursor_to(Instant time) noexcept {
    if (empty()) earliest_start_ = Instant::max();
    const Instant aligned = BucketId{0, tick(std::min(time, earliest_start_), 0)}.start();
    cursor_ = empty() ? aligned : std::max(cursor_, aligned);
  }

  /// Returns false if the cursor has passed the deadline, or there is no memory for the buckets.
  [[nodiscard]] bool insert(NodeRef timer) noexcept {
    const Instant deadline = timer.node->deadline();
    if (deadline < cursor_ || (buckets_ == nullptr && !allocate())) return false;
    const BucketId id = bucket_for(deadline);
    Bucket& bucket = (*this)[id];
    if (bucket.list.empty()) [[unlikely]] {
      occupy(id, bucket);
    } else if (bucket.sorted && is_before(*timer.node, bucket.list.back())) {
      bucket.sorted = false;
    }
    if (deadline <= bucket.latest_wakeup.time()) note_wakeup(bucket, *timer.node);
    bucket.list.push_back(nodes_, timer, Place::wheel, id.level);
    ++size_;
    if (bucket.large()) note_cascade_time(id, bucket);
    return true;
  }

  void erase(NodeRef timer) noexcept {
    const unsigned level = timer.node->level();
    assert(level < levels);
    const BucketId id{level, tick(timer.node->deadline(), level)};
    NodeList& list = (*this)[id].list;
    list.erase(nodes_, timer);
    --size_;
    if (list.empty()) [[unlikely]]
      vacate(id);
  }

  /// Takes a bucket's first timers, and calls `visit(NodeRef)` for each, which may insert them
  /// again. A large bucket that has begun to cascade needs attention until it is small.
  template <class Visit>
  void cascade(BucketId id, std::uint32_t count, const Visit& visit) noexcept {
    Bucket& bucket = (*this)[id];
    bucket.cascading = true;
    if (bucket.large()) earliest_cascade_ = epoch;
    bucket.list.take_front(nodes_, count, visit);
    size_ -= count;
    if (bucket.list.empty()) vacate(id);
  }

  /// The bucket that starts first, if it starts by `time`. The cursor moves up to that bucket or,
  /// if there is none, to `time`.
  [[nodiscard]] std::optional<BucketId> advance(Instant time) noexcept {
    const std::optional<BucketId> first = time >= earliest_start_ ? find_first() : std::nullopt;
    move_cursor_to(time);
    return first && first->start() <= time ? first : std::nullopt;
  }

  /// Returns the bucket to cascade next, if a large one needs to cascade by `now`. The cursor moves
  /// as far as that requires.
  [[nodiscard]] std::optional<BucketId> advance_for_large(Instant now) noexcept {
    return may_want_cascade_by(now) ? find_large(now) : std::nullopt;
  }

  [[nodiscard]] bool may_start_by(Instant time) const noexcept {
    return !empty() && earliest_start_ <= time;
  }
  [[nodiscard]] bool may_want_cascade_by(Instant now) const noexcept {
    return earliest_cascade_ <= now;
  }

  /// Returns a time that is no later than any wake-up, if finding a better one would take more than
  /// a batch.
  [[nodiscard]] std::optional<Instant> first_cascade() const noexcept {
    const bool comes_first = earliest_cascade_ < earliest_start_ && first_to_cascade_ != nullptr &&
                             first_to_cascade_->large();
    return comes_first ? std::optional(earliest_cascade_) : std::nullopt;
  }
  /// No bucket starts before this.
  [[nodiscard]] Instant earliest_start() const noexcept {
    return empty() ? Instant::max() : earliest_start_;
  }

  /// Nothing in the wheel ranks before this.
  [[nodiscard]] Rank floor() const noexcept;

  /// The bucket that needs attention first.
  struct Soonest {
    Wakeup wakeup = Wakeup::none();
    std::optional<BucketId> bucket;
  };
  /// Looks only for a wake-up that comes before `limit`. For `last_busy`, see wakeup.hpp.
  [[nodiscard]] Soonest soonest(Wakeup limit, Instant last_busy) const noexcept;

 private:
  static constexpr std::uint32_t words_per_level = level_size / 64;
  static constexpr std::size_t bytes = sizeof(Bucket) * levels * level_size;

  /// The time allowed for moving one timer down one level: a few times what it usually takes.
  static constexpr Duration time_per_move{64};
  static constexpr Duration time_to_cascade(std::uint32_t timers, unsigned level) noexcept {
    return time_per_move * timers * (std::min(level, 3U) + 2);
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

  /// The time at which a large bucket must begin to cascade.
  [[nodiscard]] Instant cascade_time(BucketId id) const noexcept {
    const Bucket& bucket = (*this)[id];
    const std::uint32_t size =
        (bucket.list.size() + cascade_step - 1) / cascade_step * cascade_step;
    return bucket.cascading ? epoch : plus(id.start(), -time_to_cascade(size, id.level));
  }

  /// Finds the bucket on the finest level that reaches the deadline. The distance from the cursor
  /// gives that level, or the one below it.
  [[nodiscard]] BucketId bucket_for(Instant deadline) const noexcept {
    const std::uint64_t distance = tick(deadline, 0) - tick(cursor_, 0);
    auto level =
        static_cast<unsigned>(std::bit_width(distance | (level_size - 1)) - 2) / level_shift;
    if (tick(deadline, level) - tick(cursor_, level) >= level_size) [[unlikely]]
      ++level;
    assert(level < levels);
    return {level, tick(deadline, level)};
  }

  /// Brings a bucket's wake-up forward for a new timer. The caller skips this if the deadline is
  /// after the bucket's latest wake-up, as such a timer cannot change it.
  static void note_wakeup(Bucket& bucket, const Node& node) noexcept {
    bucket.latest_wakeup = std::min(bucket.latest_wakeup, Wakeup::latest(node));
    if (node.traits().shares_wakeups())
      bucket.first_shared = std::min(bucket.first_shared, node.deadline());
  }
  /// To save work, a bucket's cascade time is brought forward once for this many timers.
  static constexpr std::uint32_t cascade_step = seam::tiny_budgets ? 1 : 16;
  void note_cascade_time(BucketId id, const Bucket& bucket) noexcept {
    if (bucket.list.size() % cascade_step != 1 % cascade_step) [[likely]]
      return;
    const Instant time = cascade_time(id);
    if (time > earliest_cascade_) return;
    earliest_cascade_ = time;
    first_to_cascade_ = &bucket;
  }

  void vacate(BucketId id) noexcept;
  [[nodiscard]] bool allocate() noexcept;
  void occupy(BucketId id, Bucket& bucket) noexcept;
  [[nodiscard]] std::optional<BucketId> next_occupied(unsigned level,
                                                      std::uint64_t from) const noexcept;
  template <class Visit>
  void for_each_level(const Visit& visit) const noexcept;
  template <class Visit>
  void for_each_that_may_come_before(const Instant& limit, Instant no_cascade_before,
                                     const Visit& visit) const noexcept;
  /// Finds the bucket that starts first, and makes `earliest_start_` exact.
  std::optional<BucketId> find_first() noexcept;
  /// Finds the large bucket that must cascade first, and makes `earliest_cascade_` exact.
  std::optional<BucketId> find_first_to_cascade() noexcept;
  [[nodiscard]] std::optional<BucketId> find_large(Instant now) noexcept;

  const Nodes& nodes_;
  Bucket* buckets_ = nullptr;  // made on first use
  std::uint32_t size_ = 0;
  std::uint32_t occupied_words_ = 0;
  /// The cursor is at the start of a finest bucket, and never past the start of an occupied one.
  Instant cursor_ = epoch;
  // No bucket starts, and no large one needs to cascade, before these times.
  Instant earliest_start_ = Instant::max();
  Instant earliest_cascade_ = Instant::max();
  /// The large bucket that was last found to need cascading first. It may have shrunk since.
  const Bucket* first_to_cascade_ = nullptr;
  std::array<std::uint64_t, std::size_t{levels} * words_per_level> occupied_{};
};

}  // namespace belfry::detail
