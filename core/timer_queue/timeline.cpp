#include "timer_queue/timeline.hpp"

#include <algorithm>

#include "os/compiler.hpp"

namespace belfry::detail {
namespace {

/// When a bucket of this level or above cascades, each timer's slot is checked. A timer that was
/// postponed then goes straight to its new deadline, and costs no wake-up at its old one. On finer
/// levels few timers have waited long enough to be postponed.
constexpr unsigned first_wide_level = 2;

/// Timers that arrived in order skip the finer levels, once they are this near.
constexpr Duration near = Wheel::BucketId{first_wide_level, 0}.width();

/// A sorted bucket cascades this many timers at a time, so that its first need not wait for its
/// last.
constexpr std::size_t sorted_at_once = std::max<std::size_t>(steps_per_batch / 4, 1);

/// The heap's search for a wake-up looks at this many timers in the time of one step, as they stay
/// in cache.
constexpr std::size_t looks_in_a_step = 16;

}  // namespace

// A bucket cascades only when it may hold something that comes before the heap's top, which keeps
// the heap small however much is due.
[[gnu::noinline]] NodeRef Timeline::cascade_to_first_due(Instant time, Budget& budget) noexcept {
  for (;;) {
    const bool due = top_is_due(time);
    if (due && is_below_wheel()) return heap_.top();
    const auto id = wheel_.advance(due ? heap_.top_deadline() : time);
    if (!id) {
      wheel_floor_ = std::max(wheel_floor_, Rank{wheel_.earliest_start()});
      return due ? heap_.top() : NodeRef{};
    }
    if (budget.spent()) return {};
    const Wheel::Bucket& bucket = wheel_[*id];
    cascade(*id, time, Target::next_level, bucket.sorted ? sorted_at_once : budget.left(), budget);
    if (!bucket.list.empty()) wheel_floor_ = wheel_.floor();
  }
}

[[gnu::noinline]] Progress Timeline::cascade_large(Instant now, Budget& budget) noexcept {
  while (const auto id = wheel_.advance_for_large(now)) {
    if (budget.spent()) return Progress::unfinished;
    cascade(*id, now, Target::next_level, budget.left(), budget);
  }
  return Progress::done;
}

BELFRY_HOT [[gnu::noinline]] void Timeline::cascade(Wheel::BucketId id, Instant time, Target target,
                                                    std::size_t most, Budget& budget) noexcept {
  Wheel::Bucket& bucket = wheel_[id];
  Instant heap_until = Instant::min();  // timers up to this deadline go straight to the heap
  if (target == Target::heap || id.level == 0) {
    heap_until = never;
  } else if (bucket.sorted) {
    heap_until = plus(time, near);
  }
  const auto count =
      static_cast<std::uint32_t>(std::min({most, budget.left(), std::size_t{bucket.list.size()}}));
  budget.spend(count);
  const bool wide = id.level >= first_wide_level;
  wheel_.cascade(id, count, [&](NodeRef timer) {
    if (wide) {
      prefetch_hinted(storage_, timer);
      if (follow_postponement(timer)) return insert(timer);
    } else {
      storage_.nodes[timer.node->hint(timer.index)].prefetch();
    }
    if (timer.node->deadline() > heap_until) return insert(timer);
    if (!wide) os::prefetch(&storage_.slots[timer.index]);
    heap_.push(timer);
  });
}

// If the timer was postponed, this gives its node the new deadline and returns true. Other changes
// can be ignored here: an earlier deadline, another clock and a new timer in the slot each come
// with a command.
inline bool Timeline::follow_postponement(NodeRef timer) const noexcept {
  const State state = storage_.slots[timer.index].state();
  if (!state.is_armed() || state.deadline() <= timer.node->deadline()) return false;
  if (state.clock() != timer.node->traits().clock()) return false;
  timer.node->set_deadline(state.deadline());
  return true;
}

[[gnu::noinline]] Heap::Soonest Timeline::search_for_wakeup(Instant last_busy,
                                                            Budget& budget) noexcept {
  for (;;) {
    const Heap::Soonest nearest = heap_.soonest(last_busy);
    budget.spend(nearest.looked_at / looks_in_a_step);
    const Wheel::Soonest far = wheel_.soonest(nearest.wakeup, last_busy);
    if (!far.bucket) return nearest;
    if (wheel_[*far.bucket].list.size() > budget.left()) return {far.wakeup, {}};
    cascade(*far.bucket, never, Target::heap, budget.left(), budget);
  }
}

}  // namespace belfry::detail
