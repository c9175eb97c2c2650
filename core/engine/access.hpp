#pragma once

#include <belfry/executor.hpp>
#include <belfry/tick.hpp>
#include <belfry/timer_id.hpp>
#include <cstdint>

#include "slots/key.hpp"

namespace belfry::detail {

/// A number that no other scheduler of this process has had, unlike an address.
enum class Serial : std::uint64_t { none = 0 };

/// What a Tick tells its callback.
struct TickFacts {
  TimePoint deadline;
  std::uint64_t count = 1;
  std::uint64_t missed = 0;
  bool repeats = false;
  bool reusable = false;
};

/// The core's way into the private parts of the public value types.
struct Access {
  static TimerId make_id(Serial scheduler, TimerKey key) noexcept {
    return {static_cast<std::uint64_t>(scheduler), static_cast<std::uint64_t>(key)};
  }
  static Serial scheduler_of(TimerId id) noexcept { return Serial{id.scheduler()}; }
  static ExecutorTarget* target_of(const Executor& executor) noexcept { return executor.target_; }

  template <class Body>
  static void with_tick(Engine& engine, TimerId id, const TickFacts& facts, const Body& body) {
    Tick tick(engine, id);
    tick.deadline_ = facts.deadline;
    tick.count_ = facts.count;
    tick.missed_ = facts.missed;
    tick.repeats_ = facts.repeats;
    tick.reusable_ = facts.reusable;
    body(tick);
  }
};

inline TimerKey key_of(TimerId id) noexcept { return TimerKey{id.raw()}; }

}  // namespace belfry::detail
