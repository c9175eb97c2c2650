#pragma once

#include <cstddef>
#include <optional>

#include "commands/budget.hpp"
#include "ordering/heap.hpp"
#include "ordering/wheel.hpp"
#include "slot/storage.hpp"

namespace belfry::detail {

/// The waiting timers of one clock and one priority: far ones in the wheel, near ones in the heap.
/// Each timer that it moves costs a step of the caller's budget.
class Timeline {
 public:
  explicit Timeline(const Storage& storage) noexcept
      : storage_(storage), wheel_(storage.nodes), heap_(storage.nodes) {}

  [[nodiscard]] bool empty() const noexcept { return heap_.empty() && wheel_.empty(); }

  /// `now` is any recent reading of the clock. Posts alone never need the wheel.
  void insert(Filed timer, Instant now) noexcept {
    if (timer.node->deadline() <= now && wheel_.empty()) return heap_.push(timer);
    if (now != passed_) [[unlikely]] {
      passed_ = now;
      wheel_.pass_to(now);
    }
    insert(timer);
  }
  void erase(Filed timer) noexcept {
    if (timer.node->place() == Place::wheel) {
      wheel_.erase(timer);
    } else {
      heap_.erase(timer);
    }
  }

  /// The first timer in order, if its deadline is at most `time`; it stays filed. There is none
  /// either if the budget runs out before that is known.
  [[nodiscard]] Filed first_due(Instant time, Budget& budget) noexcept {
    if (top_is_due(time) && is_below_wheel()) [[likely]]
      return heap_.top();
    return open_until_known(time, budget);
  }

  /// Erases the timer that `first_due` has just given.
  void take_first(Filed first) noexcept { heap_.pop(first); }

  /// Cheap, and may say true in vain.
  [[nodiscard]] bool may_have_due(Instant time) const noexcept {
    return top_is_due(time) || wheel_.may_start_by(time);
  }

  /// Opens large buckets ahead of their time.
  [[nodiscard]] Progress open_ahead(Instant now, Budget& budget) noexcept {
    return wheel_.may_want_opening_by(now) ? open_large(now, budget) : Progress::done;
  }

  /// When to look again. It is cheap, and may be too early. For `last_busy`, see wake.hpp.
  [[nodiscard]] Wake wake(Instant last_busy) noexcept {
    return wheel_.soonest(heap_.soonest(last_busy).wake, last_busy).wake;
  }

  /// The same exactly, with the timer that sets it, if the budget covers the buckets in the way.
  [[nodiscard]] Heap::Soonest exact_wake(Instant last_busy, Budget& budget) noexcept {
    const std::optional<Instant> opening = wheel_.first_opening();
    if (opening && heap_.empty() && budget.left() <= slice) return {Wake(*opening), {}};
    return search_for_wake(last_busy, budget);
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
  void insert(Filed timer) noexcept {
    if (!wheel_.insert(timer)) return heap_.push(timer);
    if (timer.node->deadline() <= wheel_floor_.deadline) wheel_floor_ = {timer.node->deadline()};
  }
  [[nodiscard]] Heap::Soonest search_for_wake(Instant last_busy, Budget& budget) noexcept;
  [[nodiscard]] Progress open_large(Instant now, Budget& budget) noexcept;
  [[nodiscard]] Filed open_until_known(Instant time, Budget& budget) noexcept;
  void open(Wheel::BucketId id, Instant time, Target target, std::size_t most,
            Budget& budget) noexcept;
  [[nodiscard]] bool follow_postponement(Filed timer) const noexcept;

  const Storage& storage_;
  Instant passed_ = epoch;  // the last reading that moved the wheel
  Rank wheel_floor_{};      // nothing in the wheel ranks before this
  Wheel wheel_;
  Heap heap_;
};

}  // namespace belfry::detail
