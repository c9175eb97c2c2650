#pragma once

#include <belfry/belfry.hpp>
#include <chrono>
#include <functional>
#include <utility>

/// Raft's election timeout. It calls `stand` when no leader has been heard for a random 150 to
/// 300 ms, and again after each such wait until there is one. It takes a Scheduler&, so a server
/// gives it a TimerService and a test gives it VirtualTimers.
class ElectionTimeout {
 public:
  static constexpr std::chrono::milliseconds shortest{150};
  static constexpr std::chrono::milliseconds spread{150};

  ElectionTimeout(belfry::Scheduler& timers, std::function<void()> stand)
      : timers_(timers),
        timer_(timers.every(shortest, belfry::Repeat::fixed_delay)
                   .jitter(spread)
                   .run_scoped(std::move(stand))) {}

  /// Starts the wait again, with a new random length. Any thread may call it.
  void heard_from_leader() { timers_.refresh(timer_.id()); }

  /// A leader holds no elections. The timer is parked until this node hears from another.
  void became_leader() { timers_.reset(timer_.id(), belfry::Duration::max()); }

 private:
  belfry::Scheduler& timers_;
  belfry::ScopedTimer timer_;
};
