#pragma once

// A short cut for the commands of normal and low priority that the timer thread sends to itself:
// from a callback that it runs, or from the handlers of the event loop that drives it. They need no
// handshake, as that thread reads them before it dispatches a run or sleeps. So they cost no locked
// operation.
//
// The first thread to drive the scheduler gets the permit to use this queue, and gives it back if
// it exits. If a second one drives it before that, the permit is withdrawn for good. The holder may
// be in the middle of a push then. It pushes and then reads its permit again; the newcomer
// withdraws the permit, fences all threads and then reads this queue. So either the newcomer finds
// the command, or the holder sends it again through a producer queue.

#include <array>
#include <atomic>
#include <cstddef>
#include <mutex>
#include <span>

#include "commands/budget.hpp"
#include "os/memory.hpp"
#include "os/seam.hpp"
#include "os/spin_lock.hpp"
#include "slot/key.hpp"

namespace belfry::detail {

class alignas(cache_line) LocalQueue {
 public:
  /// Each thread has a permit, of which at most one is valid. The flag is relaxed, as the fence on
  /// all threads orders it.
  class Permit {
   public:
    [[nodiscard]] bool valid() const noexcept { return valid_.load(std::memory_order_relaxed); }

   private:
    friend class LocalQueue;

    seam::Atomic<bool> valid_{false};
  };

  /// Returns false if the command must go through a producer queue. The store of the tail releases
  /// the command to `take`, and the load of the head acquires the place that `take` has freed.
  [[nodiscard]] bool push(const Permit& permit, SlotIndex slot) noexcept {
    if (!permit.valid()) return false;
    const std::size_t tail = tail_.load(std::memory_order_relaxed);
    if (tail - head_.load(std::memory_order_acquire) == slots_.size()) return false;
    slots_[tail % slots_.size()] = slot;
    tail_.store(tail + 1, std::memory_order_release);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    return permit.valid();
  }

  /// Call this before a permit is destroyed.
  void give_back(Permit& permit) noexcept {
    const std::lock_guard lock(holder_lock_);
    if (holder_ == &permit) holder_ = nullptr;
  }

  // ---- The timer thread ----

  /// Call this before driving the scheduler. A thread that cannot keep a permit passes null.
  void drive(Permit* permit) noexcept {
    if ((permit == nullptr || !permit->valid()) && !withdrawn_) [[unlikely]]
      change_driver(permit);
  }

  [[nodiscard]] bool has_holder() noexcept {
    const std::lock_guard lock(holder_lock_);
    return holder_ != nullptr;
  }

  [[nodiscard]] bool empty() const noexcept {
    return head_.load(std::memory_order_relaxed) == tail_.load(std::memory_order_acquire);
  }

  /// Takes all the commands. A cancel and the add that reuses its slot come out as one.
  [[nodiscard]] std::span<const SlotIndex> take(
      std::array<SlotIndex, steps_per_batch>& batch) noexcept {
    const std::size_t tail = tail_.load(std::memory_order_acquire);
    std::size_t count = 0;
    for (std::size_t next = head_.load(std::memory_order_relaxed); next != tail; ++next) {
      const SlotIndex slot = slots_[next % slots_.size()];
      if (count != 0 && batch[count - 1] == slot) continue;
      batch[count] = slot;
      ++count;
    }
    head_.store(tail, std::memory_order_release);
    return {batch.data(), count};
  }

 private:
  [[gnu::noinline]] void change_driver(Permit* permit) noexcept {
    const std::lock_guard lock(holder_lock_);
    if (holder_ != nullptr) {
      holder_->valid_.store(false, std::memory_order_relaxed);
      withdrawn_ = true;
      seam::fence_all_threads();
    } else if (permit != nullptr) {
      permit->valid_.store(true, std::memory_order_relaxed);
      holder_ = permit;
    }
  }

  seam::Atomic<std::size_t> tail_{0};
  seam::Atomic<std::size_t> head_{0};
  Permit* holder_ = nullptr;
  SpinLock holder_lock_;  // keeps the holder's permit alive while a newcomer withdraws it
  bool withdrawn_ = false;
  std::array<SlotIndex, steps_per_batch> slots_{};
};

}  // namespace belfry::detail
