#pragma once

#include <atomic>
#include <belfry/detail/timer_spec.hpp>
#include <chrono>
#include <optional>
#include <utility>

#include "os/seam.hpp"
#include "slot/key.hpp"
#include "slot/repeat_state.hpp"
#include "time/instant.hpp"

namespace belfry::detail {

/// One timer's copy of a calendar. Its runner, the timer thread and any caller of Timer::arm may
/// each want to ask it, so it has a lock. Nobody waits for that but `arm`.
///
/// The other two leave their question to the thread that has the lock. They note it and then try
/// the lock again, and that thread releases the lock and then looks for a note. All four steps are
/// sequentially consistent, so one of the two answers it.
class LockedCalendar {
 public:
  explicit LockedCalendar(Calendar next) noexcept : next_(std::move(next)) {}

  /// The runner calls this as a run starts. `own` says that the calendar gave this time, not a
  /// move.
  void note_run(Instant point, bool own) noexcept {
    last_run_.set(point);
    if (own) last_own_run_.set(point);
  }

  /// How the wall clock stood when the calendar was last asked: see WallWatch::note.
  [[nodiscard]] Duration wall_offset() const noexcept { return wall_offset_.get(); }

  /// Takes the lock, unless another thread has it. Each holder acquires what the last one released.
  class TryLock {
   public:
    TryLock(LockedCalendar& calendar, ThreadId thread) noexcept
        : calendar_(calendar), thread_(thread) {
      try_lock();
    }
    TryLock(const TryLock&) = delete;
    TryLock& operator=(const TryLock&) = delete;
    ~TryLock() {
      if (*this) calendar_.lock_owner_.store(ThreadId::none, std::memory_order_seq_cst);
    }

    explicit operator bool() const noexcept { return other_ == ThreadId::none; }
    /// The thread that had the lock instead.
    [[nodiscard]] ThreadId other() const noexcept { return other_; }

    [[nodiscard]] bool try_lock_or_leave_question() noexcept {
      if (*this) return true;
      calendar_.question_left_.store(true, std::memory_order_seq_cst);
      try_lock();
      return static_cast<bool>(*this);
    }

    /// The first time after `after`, if there is one, skipping the times that ran last. This
    /// runs user code. It throws what that throws, or std::invalid_argument for an earlier time.
    [[nodiscard]] std::optional<Instant> ask(Instant after, Duration wall_offset) const {
      calendar_.wall_offset_.set(wall_offset);
      std::optional<Instant> next = calendar_.first_after(after);
      while (next == calendar_.last_run_.get() || next == calendar_.last_own_run_.get())
        next = calendar_.first_after(*next);
      return next;
    }

   private:
    void try_lock() noexcept {
      other_ = ThreadId::none;
      calendar_.lock_owner_.compare_exchange_strong(other_, thread_, std::memory_order_seq_cst,
                                                    std::memory_order_seq_cst);
    }

    LockedCalendar& calendar_;
    const ThreadId thread_;
    ThreadId other_ = ThreadId::none;
  };

  /// Returns whether another thread has left a question. `arm` calls this after releasing the lock.
  [[nodiscard]] bool take_question() noexcept {
    return question_left_.exchange(false, std::memory_order_seq_cst);
  }

 private:
  [[nodiscard]] std::optional<Instant> first_after(Instant after) const {
    const WallTime argument{std::chrono::floor<WallTime::duration>(after.time_since_epoch())};
    const std::optional<WallTime> answer = next_(argument);
    if (!answer) return std::nullopt;
    if (*answer <= argument)
      throw_invalid_argument("calendar", "gave a time that is not after its argument");
    return plus(epoch, to_nanoseconds(answer->time_since_epoch()));
  }

  Calendar next_;
  Field<Instant> last_run_, last_own_run_;
  Field<Duration> wall_offset_;
  seam::Atomic<ThreadId> lock_owner_{ThreadId::none};
  seam::Atomic<bool> question_left_{false};
};

}  // namespace belfry::detail
