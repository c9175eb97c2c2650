#pragma once

// Stands in for core/os/seam.hpp. The atomics are real and keep their orderings, but the program
// gets control before and after each operation on one.

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "os/memory.hpp"
#include "os/waiting.hpp"
#include "seam/step.hpp"

namespace belfry::detail::seam {

struct Step {
  Step() noexcept { stress::between_steps(); }
  ~Step() { stress::between_steps(); }
};

template <class T>
class Atomic {
 public:
  using Order = std::memory_order;

  constexpr Atomic() noexcept = default;
  constexpr Atomic(T value) noexcept : value_(value) {}

  [[nodiscard]] T load(Order order) const noexcept { return Step{}, value_.load(order); }
  void store(T value, Order order) noexcept { Step{}, value_.store(value, order); }
  T exchange(T value, Order order) noexcept { return Step{}, value_.exchange(value, order); }
  T fetch_add(T value, Order order) noexcept { return Step{}, value_.fetch_add(value, order); }
  T fetch_sub(T value, Order order) noexcept { return Step{}, value_.fetch_sub(value, order); }
  T fetch_or(T value, Order order) noexcept { return Step{}, value_.fetch_or(value, order); }
  T fetch_and(T value, Order order) noexcept { return Step{}, value_.fetch_and(value, order); }

  bool compare_exchange_strong(T& expected, T value, Order success, Order failure) noexcept {
    return Step{}, value_.compare_exchange_strong(expected, value, success, failure);
  }
  bool compare_exchange_weak(T& expected, T value, Order success, Order failure) noexcept {
    return Step{}, value_.compare_exchange_weak(expected, value, success, failure);
  }

 private:
  std::atomic<T> value_{};
};

inline void wait(Atomic<std::uint32_t>& word, std::uint32_t expected) noexcept {
  Step{}, os::futex_wait(&word, expected);
}
inline void wake(Atomic<std::uint32_t>& word, int threads) noexcept {
  Step{}, os::futex_wake(&word, threads);
}

inline void back_off() noexcept { os::nap(os::brief_nap); }
inline void spin() noexcept {}

template <class T>
T* allocate_zeroed(std::size_t count, os::Use use) noexcept {
  return static_cast<T*>(os::allocate_zeroed(count * sizeof(T), use));
}
template <class T>
void free_zeroed(T* array) noexcept {
  os::free_zeroed(array);
}

template <class T>
T& per_thread() noexcept {
  static constinit thread_local T value{};
  return value;
}

}  // namespace belfry::detail::seam
