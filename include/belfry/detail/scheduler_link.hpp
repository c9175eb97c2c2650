#pragma once

#include <belfry/detail/export.hpp>
#include <belfry/detail/hold.hpp>
#include <belfry/time.hpp>

namespace belfry {
class Scheduler;
}

namespace belfry::detail {

/// Refers to a scheduler that may be destroyed first. Like a handle, it keeps only some memory.
/// While it lives, a Schedule of that scheduler stays safe to use, and acts as on a stopped one.
class BELFRY_API SchedulerLink {
 public:
  explicit SchedulerLink(Scheduler& scheduler) noexcept;

  /// Scheduler::now. A virtual clock stands still once its scheduler is gone.
  [[nodiscard]] TimePoint now() const noexcept;
  [[nodiscard]] bool is_virtual() const noexcept;

 private:
  Hold engine_;
};

}  // namespace belfry::detail
