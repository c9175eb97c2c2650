#pragma once

#include <belfry/detail/export.hpp>
#include <cstddef>
#include <memory>

namespace belfry {

class Scheduler;

namespace detail {
struct Engine;
class Group;
}  // namespace detail

/// Timers that end together; they join through Schedule::in. It may outlive its scheduler, and a
/// member's callback may destroy it. Any threads may call its functions at once, apart from moving,
/// assigning and destroying. Each call costs in proportion to the group, not to the scheduler.
///
/// An add to a group that is closed, moved from or destroyed gives an empty id or handle, and one
/// that races the close is cancelled or refused. Adding and ending a member take a brief lock of
/// this one group.
class BELFRY_API TimerGroup {
 public:
  explicit TimerGroup(Scheduler& scheduler);
  /// The members, and the schedules that name `other`, follow.
  TimerGroup(TimerGroup&& other) noexcept = default;
  /// Ends the group held so far, as the destructor does.
  TimerGroup& operator=(TimerGroup&& other) noexcept;
  /// close_and_wait.
  ~TimerGroup();

  /// Closes the group for good, cancels each member, and counts those that said `cancelled`.
  std::size_t close() noexcept;

  /// Closes, and then waits for every member by the rules of Scheduler::cancel_and_wait.
  std::size_t close_and_wait() noexcept;

  /// The members that have not ended; exact at rest.
  [[nodiscard]] std::size_t size() const noexcept;

 private:
  friend class Schedule;

  detail::Engine* engine_;
  std::shared_ptr<detail::Group> group_;
};

}  // namespace belfry
