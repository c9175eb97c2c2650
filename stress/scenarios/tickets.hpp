#pragma once

#include <atomic>
#include <cstddef>
#include <optional>

namespace stress {

/// Leads threads through a row of timers together, a few calls to each. Calls that overlap in time
/// so mostly meet on one timer, and no later call comes to cover up what they did.
class Tickets {
 public:
  struct Ticket {
    std::size_t timer;
    std::size_t call;
  };

  Tickets(std::size_t timers, std::size_t calls_each) : timers_(timers), calls_each_(calls_each) {}

  /// Empty once all are taken.
  std::optional<Ticket> take() noexcept {
    const std::size_t number = next_.fetch_add(1, std::memory_order_relaxed);
    if (number >= timers_ * calls_each_) return std::nullopt;
    return Ticket{number / calls_each_, number % calls_each_};
  }

 private:
  std::size_t timers_;
  std::size_t calls_each_;
  std::atomic<std::size_t> next_{0};
};

}  // namespace stress
