#pragma once

#include <cstdint>

#include "os/seam.hpp"
#include "slots/key.hpp"

namespace belfry::detail {

/// A number that no other scheduler of this process has had, unlike an address.
enum class Serial : std::uint64_t { none = 0 };

/// Marks this thread's stack while a scheduler runs user code on it, so that a call from that code
/// does not wait for itself.
class Frame {
 public:
  /// A key that names no timer, for the sweep of a stop.
  static constexpr TimerKey stopping = make_key(SlotIndex::none, Generation{1});

  /// Makes this one of the scheduler's own threads for life, thread_local destructors included.
  static void claim_thread(Serial scheduler) noexcept { seam::per_thread<Serial>() = scheduler; }

  Frame(Serial scheduler, TimerKey timer) noexcept
      : scheduler_(scheduler), timer_(timer), outer_(innermost()) {
    innermost() = this;
  }
  Frame(const Frame&) = delete;
  Frame& operator=(const Frame&) = delete;
  ~Frame() { innermost() = outer_; }

  /// Whether this thread is inside that timer or, given none, inside anything of that scheduler.
  static bool inside(Serial scheduler, TimerKey timer = TimerKey::none) noexcept {
    if (timer == TimerKey::none && seam::per_thread<Serial>() == scheduler) return true;
    for (const Frame* frame = innermost(); frame != nullptr; frame = frame->outer_) {
      if (frame->scheduler_ != scheduler) continue;
      if (timer == TimerKey::none || frame->timer_ == timer) return true;
    }
    return false;
  }

 private:
  static const Frame*& innermost() noexcept { return seam::per_thread<const Frame*>(); }

  Serial scheduler_;
  TimerKey timer_;
  const Frame* outer_;
};

}  // namespace belfry::detail
