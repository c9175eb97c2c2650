#pragma once

// There is one bounded queue of ready runs for each priority. The timer thread pushes and workers
// pop, one run at a time, so a worker that blocks delays nothing but its own run. What does not fit
// stays in the timer queue's backlog, where a cancel unlinks it, so stuck workers cannot make
// memory grow.

#include <algorithm>
#include <array>
#include <atomic>
#include <belfry/policy.hpp>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slot/priority.hpp"
#include "slot/state.hpp"

namespace belfry::detail {

class RunQueues {
  static constexpr std::size_t priority_count = highest_first.size();

 public:
  /// `capacity` is a power of two.
  explicit RunQueues(std::size_t capacity)
      : capacity_(capacity), entries_(capacity * priority_count) {
    for (auto& tail : tails_) tail.store(0, std::memory_order_relaxed);
    for (auto& head : heads_) head.store(0, std::memory_order_relaxed);
  }

  // ---- The timer thread ----

  /// A queue that has filled has room again when it is half empty, which is when a worker wakes the
  /// timer thread.
  ///
  /// Reading the head acquires the pops, after which their entries may be overwritten. It is also
  /// half of a handshake: a worker pops and then reads the wake-up time, and the timer thread
  /// publishes that time and then reads the head. So the timer thread cannot sleep through a
  /// refill.
  [[nodiscard]] bool has_room(Priority priority) noexcept {
    const auto queue = static_cast<std::size_t>(priority);
    Pusher& pusher = pushers_[queue];
    if (pusher.tail != pusher.limit) return true;
    const std::uint64_t limit = heads_[queue].load(std::memory_order_seq_cst) + capacity_;
    if (limit - pusher.tail < capacity_ / 2) return false;
    pusher.limit = limit;
    return true;
  }

  /// Call this only if `has_room`. Workers see the run once it is published.
  void push(Priority priority, ReadyRun run) noexcept {
    const auto queue = static_cast<std::size_t>(priority);
    assert(pushers_[queue].tail != pushers_[queue].limit);
    entry(queue, pushers_[queue].tail).write(run);
    ++pushers_[queue].tail;
  }

  /// Shows the pushed runs to workers, and returns true if anything is new to them. `more` says
  /// that further runs of this priority are due. Writing the tail releases the entries, and is half
  /// of the handshake against the count of sleepers.
  bool publish(Priority priority, bool more) noexcept {
    const auto queue = static_cast<std::size_t>(priority);
    const std::uint64_t word = pushers_[queue].tail * 2 + (more ? 1 : 0);
    if (word == pushers_[queue].published) return false;
    if (priority != Priority::normal && pushers_[queue].published == 0)
      only_normal_.store(false, std::memory_order_seq_cst);
    pushers_[queue].published = word;
    tails_[queue].store(word, std::memory_order_seq_cst);
    return true;
  }

  [[nodiscard]] bool promises_more(Priority priority) const noexcept {
    return pushers_[static_cast<std::size_t>(priority)].published % 2 != 0;
  }

  // ---- Any thread ----

  /// At least the number of published runs that wait, for the timer thread. Reading a head acquires
  /// what a worker did before its pop, and the timer thread has written the tails itself.
  [[nodiscard]] std::uint64_t waiting() const noexcept {
    std::uint64_t total = 0;
    for (std::size_t queue = 0; queue < priority_count; ++queue) {
      const std::uint64_t head = heads_[queue].load(std::memory_order_acquire);
      total += std::max(tails_[queue].load(std::memory_order_relaxed) / 2, head) - head;
    }
    return total;
  }

  /// The number of pops so far. Relaxed: it is only advice.
  [[nodiscard]] std::uint64_t taken() const noexcept {
    std::uint64_t total = 0;
    for (const auto& head : heads_) total += head.load(std::memory_order_relaxed);
    return total;
  }

  /// See Driver::show_overdue. An entry may be stale or torn, so `accept` must check it.
  template <class Accept>
  [[nodiscard]] bool show_oldest(const Accept& accept) const noexcept {
    for (std::size_t queue = 0; queue < priority_count; ++queue) {
      std::uint64_t next = heads_[queue].load(std::memory_order_acquire);
      const std::uint64_t word = tails_[queue].load(std::memory_order_acquire);
      while (next < word / 2 && !accept(entries_[index_in(queue, next)].read())) ++next;
      if (next == word / 2 && word % 2 != 0) return false;
    }
    return true;
  }

  // ---- Workers ----

  struct Popped {
    ReadyRun run;
    bool wants_refill = false;  // the queue is half empty, and more runs are due
    // Where it was, and how many runs were behind it.
    std::size_t queue = 0;
    std::uint64_t position = 0;
    std::uint64_t behind = 0;
  };

  /// Returns the timer that was this far behind a run, or none. It is only a hint, for prefetching.
  [[nodiscard]] TimerKey peek(const Popped& popped, std::uint64_t distance) noexcept {
    if (distance > popped.behind) return TimerKey::none;
    return entry(popped.queue, popped.position + distance).read_key();
  }

  /// Pops the first run of the highest priority. There is none if that run is still in the timer
  /// queue.
  ///
  /// Queues are published from the highest priority down and read from the lowest up, so whoever
  /// sees a run also sees the more urgent ones that came due with it.
  [[nodiscard]] Popped pop() noexcept {
    for (;;) {
      auto queue = static_cast<std::size_t>(Priority::normal);
      Front front = front_of(queue);
      if (!only_normal_.load(std::memory_order_seq_cst)) [[unlikely]] {
        for (std::size_t other = 0; other < priority_count; ++other) {
          const Front own = front_of(other);
          const bool has_nothing = own.word == own.head * 2;
          if (other != 0 && has_nothing) continue;
          queue = other;
          front = own;
        }
      }
      const std::uint64_t length = front.word / 2 - front.head;
      const bool wants_refill = length <= capacity_ / 2 && front.word % 2 != 0;
      if (length == 0) return {{}, wants_refill};
      const ReadyRun run = entry(queue, front.head).read();  // kept only if the head stays put
      std::uint64_t head = front.head;
      if (heads_[queue].compare_exchange_strong(head, head + 1, std::memory_order_seq_cst,
                                                std::memory_order_relaxed)) {
        return {run, wants_refill, queue, front.head, length - 1};
      }
    }
  }

 private:
  /// The tail and the head order the accesses to an entry. It is atomic, as a `peek`, or a pop that
  /// will lose, may read a later run here. The key then releases the memory of that run's slot.
  struct Entry {
    void write(ReadyRun run) noexcept {
      key.store(run.key, std::memory_order_release);
      const auto time = static_cast<std::uint64_t>(run.deadline.time_since_epoch().count());
      deadline_and_clock.store(time * 4 + static_cast<std::uint64_t>(run.clock),
                               std::memory_order_relaxed);
    }
    [[nodiscard]] TimerKey read_key() const noexcept { return key.load(std::memory_order_acquire); }
    [[nodiscard]] ReadyRun read() const noexcept {
      const std::uint64_t both = deadline_and_clock.load(std::memory_order_relaxed);
      return {read_key(), Instant{Duration{both / 4}}, ClockKind(both % 4)};
    }

    seam::Atomic<TimerKey> key{TimerKey::none};
    seam::Atomic<std::uint64_t> deadline_and_clock{0};
  };

  struct Pusher {
    std::uint64_t tail = 0;
    std::uint64_t limit = 0;
    std::uint64_t published = 0;
  };

  struct Front {
    std::uint64_t head;
    std::uint64_t word;  // of the tail
  };
  /// Acquiring the head makes sure that the tail which is read next is not behind it.
  [[nodiscard]] Front front_of(std::size_t queue) const noexcept {
    return {heads_[queue].load(std::memory_order_acquire),
            tails_[queue].load(std::memory_order_seq_cst)};
  }

  Entry& entry(std::size_t queue, std::uint64_t position) noexcept {
    return entries_[index_in(queue, position)];
  }
  [[nodiscard]] std::size_t index_in(std::size_t queue, std::uint64_t position) const noexcept {
    return queue * capacity_ + (position & (capacity_ - 1));
  }

  std::size_t capacity_;
  std::vector<Entry> entries_;
  /// Each tail is twice the count of pushes, plus one if more runs of its priority are due.
  alignas(cache_line) std::array<seam::Atomic<std::uint64_t>, priority_count> tails_;
  seam::Atomic<bool> only_normal_{true};  // until another queue is published
  alignas(cache_line) std::array<seam::Atomic<std::uint64_t>, priority_count> heads_;
  alignas(cache_line) std::array<Pusher, priority_count> pushers_{};
};

}  // namespace belfry::detail
