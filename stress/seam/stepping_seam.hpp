#pragma once

// Stands in for core/os/seam.hpp. The atomics are real and keep their orderings, but the program
// gets control before and after each operation on one.

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "os/atomics.hpp"
#include "os/cycle_counter.hpp"
#include "os/memory.hpp"
#include "os/syscalls.hpp"
#include "seam/step.hpp"

namespace belfry::detail::seam {

inline constexpr bool tiny_budgets = true;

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

  [[nodiscard]] T load(Order order) const noexcept {
    const Step step;
    return value_.load(order);
  }
  void store(T value, Order order) noexcept {
    const Step step;
    value_.store(value, order);
  }
  T exchange(T value, Order order) noexcept {
    const Step step;
    return value_.exchange(value, order);
  }
  T fetch_add(T value, Order order) noexcept {
    const Step step;
    return value_.fetch_add(value, order);
  }
  T fetch_sub(T value, Order order) noexcept {
    const Step step;
    return value_.fetch_sub(value, order);
  }
  T fetch_or(T value, Order order) noexcept {
    const Step step;
    return value_.fetch_or(value, order);
  }
  T fetch_and(T value, Order order) noexcept {
    const Step step;
    return value_.fetch_and(value, order);
  }

  bool compare_exchange_strong(T& expected, T value, Order success, Order failure) noexcept {
    const Step step;
    return value_.compare_exchange_strong(expected, value, success, failure);
  }
  bool compare_exchange_weak(T& expected, T value, Order success, Order failure) noexcept {
    const Step step;
    return value_.compare_exchange_weak(expected, value, success, failure);
  }

 private:
  std::atomic<T> value_{};
};

class AtomicPair {
 public:
  [[nodiscard]] Pair load() const noexcept {
    const Step step;
    return value_.load();
  }
  [[nodiscard]] std::uint64_t load_high() const noexcept {
    const Step step;
    return value_.load_high();
  }
  void store(Pair value, std::memory_order order) noexcept {
    const Step step;
    value_.store(value, order);
  }
  [[nodiscard]] bool compare_exchange(Pair expected, Pair value) noexcept {
    const Step step;
    return value_.compare_exchange(expected, value);
  }

 private:
  os::AtomicPair value_;
};

inline void wait(Atomic<std::uint32_t>& word, std::uint32_t expected) noexcept {
  const Step step;
  os::futex_wait(&word, expected);
}
inline void wait_for(Atomic<std::uint32_t>& word, std::uint32_t expected,
                     std::chrono::nanoseconds timeout) noexcept {
  const Step step;
  os::futex_wait_for(&word, expected, timeout);
}
inline void wake(Atomic<std::uint32_t>& word, int threads) noexcept {
  const Step step;
  os::futex_wake(&word, threads);
}

inline void increment(Atomic<std::uint64_t>& count) noexcept {
  count.store(count.load(std::memory_order_relaxed) + 1, std::memory_order_release);
}

inline Cycles read_cycle_counter() noexcept {
  if (stress::simulated_cycles != nullptr) return Cycles(stress::simulated_cycles().count());
  return os::read_cycle_counter();
}
inline Cycles cycles_within(std::chrono::microseconds time) noexcept {
  if (stress::simulated_cycles != nullptr) return Cycles(std::chrono::nanoseconds(time).count());
  return os::cycles_within(time);
}

inline void fence() noexcept { os::fence(); }
inline void fence_all_threads() noexcept {
  const Step step;
  os::fence_all_threads();
}

inline void back_off(std::chrono::nanoseconds length = os::brief_nap) noexcept { os::nap(length); }
inline void spin() noexcept {}

template <class T>
T* allocate_zeroed(std::size_t count, os::Pages pages) noexcept {
  return static_cast<T*>(os::allocate_zeroed(count * sizeof(T), pages));
}
template <class T>
void free_zeroed(T* array, std::size_t count) noexcept {
  os::free_zeroed(array, count * sizeof(T));
}
template <class T>
std::size_t discard(T* first, std::size_t count) noexcept {
  return os::discard(first, count * sizeof(T));
}

template <class T>
T& per_thread() noexcept {
  static constinit thread_local T value{};
  return value;
}

}  // namespace belfry::detail::seam
