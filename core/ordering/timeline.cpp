#include "ordering/timeline.hpp"

#include <algorithm>

namespace belfry::detail {
namespace {

/// From this level up, a timer that was postponed goes straight to its new deadline, and costs no
/// wake-up at its old one. Below it, few have had the time to be.
constexpr unsigned first_wide_level = 2;

/// Timers that arrived in order skip the finer levels, once they are this near.
constexpr Duration near = Wheel::BucketId{first_wide_level, 0}.width();

/// A sorted bucket is opened this many at a time, so that its first need not wait for its last.
constexpr std::size_t sorted_at_once = std::max<std::size_t>(slice / 4, 1);

/// Timers that the heap's search for a wake looks at in the time of one step: they stay in cache.
constexpr std::size_t looks_in_a_step = 16;

}  // namespace

// A bucket is opened only when it may hold something that comes before the heap's top, which keeps
// the heap small however much is due.
[[gnu::noinline]] std::optional<Filed> Timeline::open_until_known(Instant time,
                                                                  Budget& budget) noexcept {
  for (;;) {
    const bool due = top_is_due(time);
    if (due && Rank::of(*heap_.top().node) < wheel_floor_) return heap_.top();
    const auto id = wheel_.advance(due ? heap_.top_deadline() : time);
    if (!id) return due ? heap_.top() : Filed{};
    if (budget.spent()) return std::nullopt;
    const Wheel::Bucket& bucket = wheel_[*id];
    open(*id, time, Target::next_level, bucket.sorted ? sorted_at_once : budget.left(), budget);
    if (!bucket.list.empty()) wheel_floor_ = wheel_.floor();
  }
}

bool Timeline::open_large(Instant now, Budget& budget) noexcept {
  while (const auto id = wheel_.advance_for_large(now)) {
    if (budget.spent()) return false;
    open(*id, now, Target::next_level, budget.left(), budget);
  }
  return true;
}

BELFRY_HOT void Timeline::open(Wheel::BucketId id, Instant time, Target target, std::size_t most,
                               Budget& budget) noexcept {
  Wheel::Bucket& bucket = wheel_[id];
  const bool all_to_heap = target == Target::heap || id.level == 0;
  const Instant heap_until = all_to_heap     ? never
                             : bucket.sorted ? plus(time, near)
                                             : Instant::min();
  const std::size_t count = std::min({most, budget.left(), std::size_t{bucket.list.size()}});
  budget.spend(count);
  wheel_.mark_opened(id);
  for (std::size_t i = 0; i < count; ++i) {
    const Filed timer = wheel_.pop_front(id);
    const bool postponed = id.level >= first_wide_level && follow_postponement(timer);
    if (postponed || timer.node->deadline() > heap_until) {
      insert(timer);
    } else {
      // In a chain, each hint names the slot that is needed some way on; but none names the first
      // few.
      if (!bucket.sorted || i < NodeList::lookahead) os::prefetch(&storage_.slots[timer.index]);
      heap_.push(timer);
    }
  }
}

// An earlier deadline comes with a command, and so does a new timer in this slot.
inline bool Timeline::follow_postponement(Filed timer) const noexcept {
  if (timer.node->ahead() != SlotIndex::none)
    os::prefetch_to_read(&storage_.slots[timer.node->ahead()]);
  const State state = storage_.slots[timer.index].state();
  if (!state.is(Phase::armed) || state.deadline() <= timer.node->deadline()) return false;
  timer.node->set_deadline(smaller(state.deadline(), never));
  return true;
}

Heap::Soonest Timeline::exact_wake(Budget& budget) noexcept {
  for (;;) {
    const Heap::Soonest nearest = heap_.soonest();
    budget.spend(nearest.looked_at / looks_in_a_step);
    const Wheel::Soonest far = wheel_.soonest(nearest.wake);
    if (!far.bucket) return nearest;
    if (wheel_[*far.bucket].list.size() > budget.left()) return {far.wake, {}};
    open(*far.bucket, never, Target::heap, budget.left(), budget);
  }
}

}  // namespace belfry::detail
