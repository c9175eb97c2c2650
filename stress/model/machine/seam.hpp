#pragma once

// core/os/seam.hpp, over the checker.

#include <array>
#include <atomic>
#include <bit>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "machine/checker.hpp"
#include "machine/kernel.hpp"
#include "os/atomics.hpp"
#include "os/cycle_counter.hpp"
#include "os/memory.hpp"
#include "os/syscalls.hpp"

namespace belfry::detail::seam {

inline constexpr bool tiny_budgets = true;

template <class T>
class Atomic {
  using Order = std::memory_order;
  using Place = model::Place;
  using Update = model::Word::Update;

 public:
  Atomic(T value = T{}) noexcept : word_(pack(value)) {}

  /// Half of all loads only fetch the address of a segment, which is set once. A preemption before
  /// one of those would repeat the preemption after it.
  [[nodiscard]] T load(Order order, Place place = Place()) const noexcept {
    const bool preemptible = !std::is_pointer_v<T> || order != std::memory_order_relaxed;
    return unpack(word_.load(order, preemptible, place));
  }
  void store(T value, Order order, Place place = Place()) noexcept {
    word_.store(pack(value), order, place);
  }
  T exchange(T value, Order order, Place place = Place()) noexcept {
    return unpack(word_.update(Update::exchange, pack(value), order, place));
  }
  T fetch_add(T value, Order order, Place place = Place()) noexcept {
    return unpack(word_.update(Update::add, pack(value), order, place));
  }
  T fetch_sub(T value, Order order, Place place = Place()) noexcept {
    return unpack(word_.update(Update::add, -pack(value), order, place));
  }
  T fetch_and(T value, Order order, Place place = Place()) noexcept {
    return unpack(word_.update(Update::bit_and, pack(value), order, place));
  }
  T fetch_or(T value, Order order, Place place = Place()) noexcept {
    return unpack(word_.update(Update::bit_or, pack(value), order, place));
  }
  bool compare_exchange_weak(T& expected, T desired, Order success, Order failure,
                             Place place = Place()) noexcept {
    return compare_exchange(expected, desired, true, success, failure, place);
  }
  bool compare_exchange_strong(T& expected, T desired, Order success, Order failure,
                               Place place = Place()) noexcept {
    return compare_exchange(expected, desired, false, success, failure, place);
  }

  model::Word& word() noexcept { return word_; }

 private:
  using Bytes = std::array<std::byte, sizeof(std::array<T, 1>)>;
  static_assert(sizeof(Bytes) <= sizeof(std::uint64_t));

  static std::uint64_t pack(T value) noexcept {
    std::uint64_t bits = 0;
    std::memcpy(&bits, std::bit_cast<Bytes>(value).data(), sizeof(Bytes));
    return bits;
  }
  static T unpack(std::uint64_t bits) noexcept {
    Bytes bytes;
    std::memcpy(bytes.data(), &bits, sizeof bytes);
    return std::bit_cast<T>(bytes);
  }

  bool compare_exchange(T& expected, T desired, bool weak, Order success, Order failure,
                        Place place) noexcept {
    std::uint64_t seen = pack(expected);
    if (word_.compare_exchange(seen, pack(desired), weak, success, failure, place)) return true;
    expected = unpack(seen);
    return false;
  }

  model::Word word_;
};

/// As os::AtomicPair: only the compare-and-swap touches both words in one step.
class AtomicPair {
  using Place = model::Place;

 public:
  /// Another thread may run between the two words, so `low` may be from a later value than `high`.
  [[nodiscard]] Pair load(Place place = Place()) const noexcept {
    const std::uint64_t high = high_.load(std::memory_order_seq_cst, true, place);
    return {low_.load(std::memory_order_seq_cst, true, place), high};
  }
  [[nodiscard]] std::uint64_t load_high(Place place = Place()) const noexcept {
    return high_.load(std::memory_order_acquire, true, place);
  }
  void store(Pair value, std::memory_order order, Place place = Place()) noexcept {
    low_.store(value.low, std::memory_order_release, place);
    high_.store(value.high, order, place);
  }
  [[nodiscard]] bool compare_exchange(Pair expected, Pair desired, Place place = Place()) noexcept {
    return model::Word::compare_exchange_both({low_, expected.low, desired.low},
                                              {high_, expected.high, desired.high}, place);
  }

 private:
  model::Word low_{0};
  model::Word high_{0};
};

/// Only this thread writes the count, so a preemption before the load would show nothing new.
inline void increment(Atomic<std::uint64_t>& count, model::Place place = model::Place()) noexcept {
  count.store(count.word().load(std::memory_order_relaxed, false, place) + 1,
              std::memory_order_release, place);
}

/// The counter counts nanoseconds, and starts far from zero, as a real one does.
inline Cycles read_cycle_counter() noexcept {
  model::step();
  return Cycles((std::chrono::hours{1} + model::elapsed()).count());
}
inline Cycles cycles_within(std::chrono::nanoseconds time) noexcept { return Cycles(time.count()); }

using model::fence;
using model::fence_all_threads;

inline void wait(Atomic<std::uint32_t>& word, std::uint32_t expected,
                 model::Place place = model::Place()) noexcept {
  word.word().wait(expected, place);
}
inline void wake(Atomic<std::uint32_t>& word, int threads,
                 model::Place place = model::Place()) noexcept {
  word.word().wake(threads, place);
}

inline void back_off(model::Place place = model::Place()) noexcept { model::yield(place); }
inline void back_off(std::chrono::nanoseconds length,
                     model::Place place = model::Place()) noexcept {
  model::nap(length);
  model::yield(place);
}

/// A long wait never times out, so that a lost wake-up is a deadlock. A short one is a nap.
inline void wait_for(Atomic<std::uint32_t>& word, std::uint32_t expected,
                     std::chrono::nanoseconds timeout,
                     model::Place place = model::Place()) noexcept {
  if (timeout < std::chrono::seconds{1}) return back_off(timeout, place);
  wait(word, expected, place);
}

inline void spin(model::Place place = model::Place()) noexcept {
  model::pass(model::spin_time);
  model::yield(place);
}

template <class T>
T* allocate_zeroed(std::size_t count, os::Pages /*pages*/) noexcept {
  return new (std::nothrow) T[count]();
}
template <class T>
void free_zeroed(T* array, std::size_t /*count*/) noexcept {
  delete[] array;
}
template <class T>
std::size_t discard(T* first, std::size_t count, model::Place place = model::Place()) noexcept {
  model::zero(std::as_writable_bytes(std::span(first, count)), place);
  return count * sizeof(T);
}

/// All fibers share one real thread, and so its thread_local objects.
template <class T>
T& per_thread() noexcept {
  static std::array<T, model::max_threads> values;
  static std::uint64_t execution = 0;
  if (std::exchange(execution, model::execution()) != model::execution()) values = {};
  return values[model::thread_index()];
}

}  // namespace belfry::detail::seam
