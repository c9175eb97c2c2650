#pragma once

#include <cstddef>
#include <optional>

#include "commands/budget.hpp"
#include "slot/storage.hpp"
#include "timer_queue/heap.hpp"
#include "timer_queue/wheel.hpp"

namespace belfry::detail {

/// The waiting timers of one clock and one priority: far ones in the wheel, near ones in the heap.
/// Each timer that it moves costs a step of the caller's budget.
class Timeline {
 public:
  explicit Timeline(const Storage& storage) noexcept
      : storage_(storage), wheel_(storage.nodes), heap_(storage.nodes) {}

  [[nodiscard]] bool empty() const noexcept { return heap_.empty() && wheel_.empty(); }

  /// `now` is any recent reading of the clock. A timer that is already due skips an empty wheel, so
  /// a scheduler that only gets posts never allocates one.
  void insert(NodeRef timer, Instant now) noexcept {
    if (timer.node->deadline() <= now && wheel_.empty()) return heap_.push(timer);
    if (now != cursor_time_) [[unlikely]] {
      cursor_time_ = now;
      wheel_.move_cursor_to(now);
    }
    insert(timer);
  }
  void erase(NodeRef timer) noexcept {
    if (timer.node->place() == Place::wheel) {
      wheel_.erase(timer);
    } else {
      heap_.erase(timer);
    }
  }

  /// Returns the first timer in order, without removing it, if its deadline is at most `time`.
  /// Returns none otherwise, or if the budget runs out before the answer is known.
  [[nodiscard]] NodeRef first_due(Instant time, Budget& budget) noexcept {
    if (top_is_due(time) && is_below_wheel()) [[likely]]
      return heap_.top();
    return cascade_to_first_due(time, budget);
  }

  /// Erases the timer that `first_due` has just given.
  void take_first(NodeRef first) noexcept { heap_.pop(first); }

  /// A cheap test, which may return true when nothing is due.
  [[nodiscard]] bool may_have_due(Instant time) const noexcept {
    return top_is_due(time) || wheel_.may_start_by(time);
  }

  /// Cascades large buckets ahead of their start, so that their timers are not late.
  [[nodiscard]] Progress cascade_ahead(Instant now, Budget& budget) noexcept {
    return wheel_.may_want_cascade_by(now) ? cascade_large(now, budget) : Progress::done;
  }

  /// Returns when to look again. It is cheap, and may be too early. For `last_busy`, see
  /// wakeup.hpp.
  [[nodiscard]] Wakeup wakeup(Instant last_busy) noexcept {
    return wheel_.soonest(heap_.soonest(last_busy).wakeup, last_busy).wakeup;
  }

  /// Returns the exact wake-up and the timer that sets it, if the budget covers cascading the
  /// buckets in the way. Otherwise the wake-up may be too early, and no timer is named.
  [[nodiscard]] Heap::Soonest exact_wakeup(Instant last_busy, Budget& budget) noexcept {
    const std::optional<Instant> cascade_at = wheel_.first_cascade();
    if (cascade_at && heap_.empty() && budget.left() <= steps_per_batch)
      return {Wakeup(*cascade_at), {}};
    return search_for_wakeup(last_busy, budget);
  }

  void shrink() noexcept { heap_.shrink(); }

 private:
  enum class Target : bool { next_level, heap };

  [[nodiscard]] bool top_is_due(Instant time) const noexcept {
    return !heap_.empty() && heap_.top_deadline() <= time;
  }
  [[nodiscard]] bool is_below_wheel() const noexcept {
    return heap_.top_deadline() < wheel_floor_.deadline ||
           Rank::of(*heap_.top().node) < wheel_floor_;
  }
  void insert(NodeRef timer) noexcept {
    if (!wheel_.insert(timer)) return heap_.push(timer);
    if (timer.node->deadline() <= wheel_floor_.deadline) wheel_floor_ = {timer.node->deadline()};
  }
  [[nodiscard]] Heap::Soonest search_for_wakeup(Instant last_busy, Budget& budget) noexcept;
  [[nodiscard]] Progress cascade_large(Instant now, Budget& budget) noexcept;
  [[nodiscard]] NodeRef cascade_to_first_due(Instant time, Budget& budget) noexcept;
  void cascade(Wheel::BucketId id, Instant time, Target target, std::size_t most,
               Budget& budget) noexcept;
  [[nodiscard]] bool follow_postponement(NodeRef timer) const noexcept;

  const Storage& storage_;
  Instant cursor_time_ = epoch;  // the last reading that moved the wheel
  Rank wheel_floor_{};           // nothing in the wheel ranks before this
  Wheel wheel_;
  Heap heap_;
};

}  // namespace belfry::detail
