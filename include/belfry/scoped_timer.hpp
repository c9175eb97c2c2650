#pragma once

#include <belfry/detail/export.hpp>
#include <belfry/detail/share.hpp>
#include <belfry/timer_id.hpp>
#include <utility>

namespace belfry {

class Scheduler;

/// Owns a timer: when the handle goes, no run is in progress and none will start. Declare it after
/// the members that its callback uses. It may outlive its scheduler, and its own callback may
/// destroy it. As with a std::unique_ptr, one thread at a time may change a given handle.
class BELFRY_API ScopedTimer {
 public:
  ScopedTimer() noexcept = default;
  ScopedTimer(Scheduler& scheduler, TimerId id) noexcept;
  ScopedTimer(ScopedTimer&& other) noexcept
      : share_(std::move(other.share_)), id_(std::exchange(other.id_, {})) {}
  /// Ends the timer held so far, as the destructor does.
  ScopedTimer& operator=(ScopedTimer&& other) noexcept {
    ScopedTimer old(std::move(other));  // it ends last, since its callable may own either handle
    std::swap(share_, old.share_);
    std::swap(id_, old.id_);
    return *this;
  }
  /// Scheduler::cancel_and_wait, so do not hold a lock that the callback takes.
  ~ScopedTimer() {
    if (share_) end();
  }

  /// Scheduler::cancel: it does not wait. The handle keeps the id, so its destructor still does.
  CancelResult cancel() noexcept;

  [[nodiscard]] TimerId id() const noexcept { return id_; }

  /// Lets the timer go on unowned, and leaves the handle empty.
  TimerId release() noexcept;

 private:
  friend class Schedule;

  void end() noexcept;

  detail::Share share_;
  TimerId id_;
};

}  // namespace belfry
