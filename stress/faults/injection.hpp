#pragma once

// Makes operator new, calloc, mmap and pthread_create fail on demand, in this whole program.

#include <cstdint>

namespace stress {

/// Whose allocations fail. A thread is taken for the timer thread until it says otherwise.
enum class Role { producer, timer_thread, worker, bystander };
void take_role(Role role) noexcept;

struct AllocationFault {
  Role role;
  /// How many of that role's allocations succeed first.
  std::int64_t after;
  /// Whether all later ones fail too.
  bool lasting;
};

void inject(AllocationFault fault) noexcept;
bool fault_has_struck() noexcept;
/// Ends the fault, and says whether it struck.
bool lift_allocation_fault() noexcept;

/// Blocks and mapped bytes that are not yet freed, added up: a figure to compare with itself.
std::int64_t live_allocations() noexcept;

/// How many calls of mmap were made to fail so far.
std::int64_t failed_mappings() noexcept;

/// The call of pthread_create after this many more fails with EAGAIN. Negative: none does.
void fail_thread_creation(int after) noexcept;

}  // namespace stress
