#include "faults/injection.hpp"

#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace stress {
namespace {

thread_local Role own_role = Role::timer_thread;
std::atomic<bool> fault_active{false};
std::atomic<Role> fault_role{Role::producer};
std::atomic<bool> fault_lasts{false};
std::atomic<std::int64_t> allocations_until_fault{0};
std::atomic<std::int64_t> blocks{0};
std::atomic<std::int64_t> bytes_mapped{0};
std::atomic<std::int64_t> mappings_refused{0};
std::atomic<int> threads_until_fault{-1};

bool must_fail() noexcept {
  if (!fault_active || own_role != fault_role) return false;
  const std::int64_t left = allocations_until_fault--;
  return left == 0 || (left < 0 && fault_lasts);
}

void* counted(void* block) noexcept {
  if (block != nullptr) ++blocks;
  return block;
}

void* try_allocate(std::size_t bytes, std::align_val_t alignment) noexcept {
  void* block = nullptr;
  const auto boundary = std::max(static_cast<std::size_t>(alignment), alignof(std::max_align_t));
  if (must_fail() || posix_memalign(&block, boundary, bytes) != 0) return nullptr;
  return counted(block);
}

void* allocate(std::size_t bytes, std::align_val_t alignment) {
  void* const block = try_allocate(bytes, alignment);
  if (block == nullptr) throw std::bad_alloc();
  return block;
}

}  // namespace

void take_role(Role role) noexcept { own_role = role; }

void inject(AllocationFault fault) noexcept {
  fault_role = fault.role;
  fault_lasts = fault.lasting;
  allocations_until_fault = fault.after;
  fault_active = true;
}

bool fault_has_struck() noexcept { return allocations_until_fault < 0; }

bool lift_allocation_fault() noexcept {
  fault_active = false;
  return fault_has_struck();
}

std::int64_t live_allocations() noexcept { return blocks + bytes_mapped; }

std::int64_t failed_mappings() noexcept { return mappings_refused; }

void fail_thread_creation(int after) noexcept { threads_until_fault = after; }

}  // namespace stress

// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming): ld --wrap's names
extern "C" {

void* __real_calloc(std::size_t count, std::size_t size);
void __real_free(void* block);
void* __real_mmap(void* at, std::size_t bytes, int access, int flags, int file, off_t offset);
int __real_munmap(void* at, std::size_t bytes);
int __real_pthread_create(pthread_t*, const pthread_attr_t*, void* (*)(void*), void*);

void* __wrap_calloc(std::size_t count, std::size_t size) {
  return stress::must_fail() ? nullptr : stress::counted(__real_calloc(count, size));
}

void __wrap_free(void* block) {
  if (block != nullptr) --stress::blocks;
  __real_free(block);
}

void* __wrap_mmap(void* at, std::size_t bytes, int access, int flags, int file, off_t offset) {
  if (stress::must_fail()) {
    ++stress::mappings_refused;
    errno = ENOMEM;
    return MAP_FAILED;
  }
  void* const memory = __real_mmap(at, bytes, access, flags, file, offset);
  if (memory != MAP_FAILED) stress::bytes_mapped += static_cast<std::int64_t>(bytes);
  return memory;
}

int __wrap_munmap(void* at, std::size_t bytes) {
  stress::bytes_mapped -= static_cast<std::int64_t>(bytes);
  return __real_munmap(at, bytes);
}

int __wrap_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                          void* argument) {
  if (stress::threads_until_fault-- == 0) return EAGAIN;
  return __real_pthread_create(thread, attributes, body, argument);
}
}
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

// The array forms stay as they are: by default they call these.
void* operator new(std::size_t bytes) { return stress::allocate(bytes, {}); }
void* operator new(std::size_t bytes, std::align_val_t alignment) {
  return stress::allocate(bytes, alignment);
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return stress::try_allocate(bytes, {});
}
void* operator new(std::size_t bytes, std::align_val_t alignment,
                   const std::nothrow_t& /*tag*/) noexcept {
  return stress::try_allocate(bytes, alignment);
}

void operator delete(void* block) noexcept { __wrap_free(block); }
void operator delete(void* block, std::size_t /*bytes*/) noexcept { __wrap_free(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept { __wrap_free(block); }
void operator delete(void* block, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  __wrap_free(block);
}
