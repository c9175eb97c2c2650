#pragma once

#include <atomic>
#include <memory>

namespace belfry::detail::os {

/// Remembers the process that it was made in.
class Birthplace {
 public:
  Birthplace();

  /// Whether this is a copy in a forked child.
  [[nodiscard]] bool left() const noexcept {
    return forks.load(std::memory_order_relaxed) != forks_at_birth_;
  }

 private:
  // Relaxed: it changes only in a new child, which has one thread.
  static inline std::atomic<unsigned> forks{0};
  unsigned forks_at_birth_;
};

/// Keeps an object for ever, where a leak checker can see it. For what a child inherits: other
/// threads may have been changing it at the fork, so it cannot be destroyed.
void abandon(std::shared_ptr<void> object) noexcept;

}  // namespace belfry::detail::os
