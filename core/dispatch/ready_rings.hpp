#pragma once

// One bounded ring of due runs for each priority. The timer thread pushes and workers pop, one run
// at a time, so a worker that blocks holds nothing but its own run. What does not fit stays listed
// in the agenda, where a cancel unlinks it, so stuck workers cannot make memory grow.

#include <array>
#include <atomic>
#include <belfry/policy.hpp>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "os/memory.hpp"
#include "os/seam.hpp"
#include "slots/due_run.hpp"
#include "slots/traits.hpp"

namespace belfry::detail {

class ReadyRings {
 public:
  /// `capacity` is a power of two.
  explicit ReadyRings(std::size_t capacity)
      : capacity_(capacity), entries_(capacity * priority_count) {
    for (auto& tail : tails_) tail.store(0, std::memory_order_relaxed);
    for (auto& head : heads_) head.store(0, std::memory_order_relaxed);
  }

  // ---- The timer thread ----

  /// Pushes `source.take()` while `source.any()` and there is room. True if workers have news.
  ///
  /// Reading the head acquires the pops, after which their entries may be overwritten. Writing the
  /// tail releases the entries. Both are halves of handshakes too: the head against the alarm, for
  /// a worker that rings for more, and the tail against the count of sleepers.
  template <class Source>
  bool fill(Priority priority, const Source& source) noexcept {
    const auto ring = static_cast<std::size_t>(priority);
    std::uint64_t tail = published_[ring] / 2;
    if (source.any()) {
      const std::uint64_t end = heads_[ring].load(std::memory_order_seq_cst) + capacity_;
      for (; tail != end && source.any(); ++tail) entry(ring, tail).write(source.take());
    }
    const std::uint64_t word = tail * 2 + (source.any() ? 1 : 0);
    if (word == published_[ring]) return false;
    tails_[ring].store(published_[ring] = word, std::memory_order_seq_cst);
    return true;
  }

  /// At least the number of runs that wait in the rings.
  [[nodiscard]] std::uint64_t waiting() const noexcept {
    std::uint64_t total = 0;
    for (std::size_t ring = 0; ring < priority_count; ++ring) {
      total += published_[ring] / 2 - heads_[ring].load(std::memory_order_relaxed);
    }
    return total;
  }

  // ---- Workers ----

  struct Popped {
    std::optional<DueRun> run;
    bool wants_refill = false;       // the ring is half empty, and the agenda has more for it
    TimerKey soon = TimerKey::none;  // a run further back, whose slot is worth fetching
  };

  /// The first run of the highest priority. There is none if that is still in the agenda.
  [[nodiscard]] Popped pop() noexcept {
    for (;;) {
      Front front = find_front();
      const bool wants_refill = front.more && front.tail - front.head <= capacity_ / 2;
      if (front.head == front.tail) return {std::nullopt, wants_refill};
      const DueRun run = entry(front.ring, front.head).read();  // kept only if the head stays put
      if (heads_[front.ring].compare_exchange_strong(
              front.head, front.head + 1, std::memory_order_seq_cst, std::memory_order_relaxed)) {
        const bool deep = front.tail - front.head >= lookahead;
        return {run, wants_refill,
                deep ? entry(front.ring, front.head + lookahead - 1).read().key : TimerKey::none};
      }
    }
  }

 private:
  static constexpr std::size_t lookahead = 6;  // short runs that last as long as a cache miss

  /// Relaxed: the tail and the head order it. Atomic, as a pop that will lose may read it late.
  struct Entry {
    void write(DueRun run) noexcept {
      key.store(run.key, std::memory_order_relaxed);
      deadline.store(run.deadline, std::memory_order_relaxed);
    }
    [[nodiscard]] DueRun read() const noexcept {
      return {key.load(std::memory_order_relaxed), deadline.load(std::memory_order_relaxed)};
    }

    seam::Atomic<TimerKey> key{TimerKey::none};
    seam::Atomic<Instant> deadline{epoch};
  };

  struct Front {
    std::size_t ring = 0;
    std::uint64_t head = 0;
    std::uint64_t tail = 0;
    bool more = false;
  };

  // Rings are filled from the highest priority down and read from the lowest up, so whoever sees a
  // run also sees the more urgent ones that came due with it.
  [[nodiscard]] Front find_front() const noexcept {
    Front front;
    for (std::size_t ring = 0; ring < priority_count; ++ring) {
      const std::uint64_t head = heads_[ring].load(std::memory_order_acquire);  // so head <= tail
      const std::uint64_t word = tails_[ring].load(std::memory_order_seq_cst);
      if (word != head * 2) front = {ring, head, word / 2, word % 2 != 0};
    }
    return front;
  }

  Entry& entry(std::size_t ring, std::uint64_t position) noexcept {
    return entries_[ring * capacity_ + (position & (capacity_ - 1))];
  }

  std::size_t capacity_;
  std::vector<Entry> entries_;
  /// Twice the count of pushes, plus one if the agenda has more of this priority.
  alignas(cache_line) std::array<seam::Atomic<std::uint64_t>, priority_count> tails_;
  alignas(cache_line) std::array<seam::Atomic<std::uint64_t>, priority_count> heads_;
  alignas(cache_line) std::array<std::uint64_t, priority_count> published_{};  // pusher's copy
};

}  // namespace belfry::detail
