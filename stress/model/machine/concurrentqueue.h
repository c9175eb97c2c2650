#pragma once

// Stands in for moodycamel::ConcurrentQueue, and promises no more than it does: each producer's
// items come in order, an enqueue is a release store, and an enqueue can fail.

#include <array>
#include <atomic>
#include <cstddef>

#include "machine/seam.hpp"
#include "slot/key.hpp"

namespace moodycamel {

struct ConcurrentQueueDefaultTraits {};

class ProducerToken {
 public:
  template <class Queue>
  explicit ProducerToken(Queue& /*queue*/) {}
  [[nodiscard]] bool valid() const { return true; }

 private:
  template <class T, class Traits>
  friend class ConcurrentQueue;

  // With this many waiting, a producer is out of memory. It is small so that cases get there.
  std::array<belfry::detail::SlotIndex, 2> items_{};
  std::size_t pushed_ = 0;
  std::size_t popped_ = 0;
  belfry::detail::seam::Atomic<std::size_t> published_{0};
};

template <class T, class Traits>
class ConcurrentQueue {
 public:
  explicit ConcurrentQueue(std::size_t /*capacity*/) {}

  bool enqueue(ProducerToken& token, const T& item) {
    if (token.pushed_ - token.popped_ == token.items_.size()) return false;
    token.items_[token.pushed_ % token.items_.size()] = item;
    token.published_.store(++token.pushed_, std::memory_order_release);
    return true;
  }

  template <class Out>
  std::size_t try_dequeue_bulk_from_producer(ProducerToken& token, Out out, std::size_t most) {
    const std::size_t published = token.published_.load(std::memory_order_acquire);
    std::size_t count = 0;
    for (; count < most && token.popped_ < published; ++count) {
      *out++ = token.items_[token.popped_++ % token.items_.size()];
    }
    return count;
  }
};

}  // namespace moodycamel
