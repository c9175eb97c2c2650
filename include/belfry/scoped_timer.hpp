#pragma once

#include <belfry/detail/engine_ref.hpp>
#include <belfry/detail/export.hpp>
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
      : reference_(std::move(other.reference_)), id_(std::exchange(other.id_, {})) {}
  /// Ends the timer held so far, as the destructor does.
  ScopedTimer& operator=(ScopedTimer&& other) noexcept {
    ScopedTimer old(std::move(other));  // it ends last, since its callable may own either handle
    std::swap(reference_, old.reference_);
    std::swap(id_, old.id_);
    return *this;
  }
  /// Scheduler::cancel_and_wait, so do not hold a lock that the callback takes.
  ~ScopedTimer() {
    if (reference_) end();
  }

  /// Scheduler::cancel: it does not wait. The handle keeps the id, so its destructor still does.
  CancelResult cancel() noexcept;

  [[nodiscard]] TimerId id() const noexcept { return id_; }

  /// Lets the timer go on unowned, and leaves the handle empty.
  TimerId release() noexcept;

 private:
  friend class Schedule;

  ScopedTimer(detail::EngineRef reference, TimerId id) noexcept
      : reference_(std::move(reference)), id_(id) {}

  void end() noexcept;

  detail::EngineRef reference_;
  TimerId id_;
};

}  // namespace belfry
