#pragma once

// What the process may do under a scheduler: fork, or unload the library.

#include <atomic>
#include <memory>

namespace belfry::detail::os {

/// Remembers the process that it was made in.
class Birthplace {
 public:
  Birthplace();

  /// Whether this is a copy in a forked child.
  [[nodiscard]] bool left() const noexcept {
    return forks_->load(std::memory_order_relaxed) != forks_at_birth_;
  }

 private:
  // The count kept by the copy of Belfry that made this: a plugin's copy, which may be the one to
  // ask, has its own. Relaxed: it changes only in a new child, which has one thread.
  const std::atomic<unsigned>* forks_;
  unsigned forks_at_birth_;
};

/// Keeps an object for ever, where a leak checker can see it. For what a child inherits: other
/// threads may have been changing it at the fork, so it cannot be destroyed.
void abandon(std::shared_ptr<void> object) noexcept;

}  // namespace belfry::detail::os
