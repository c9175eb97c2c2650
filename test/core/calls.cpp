#include "core/calls.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <sys/timerfd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstddef>
#include <new>

namespace belfry::test {
namespace {

constexpr int unlimited = -1;

thread_local Cost spent;
thread_local int allocations_left = unlimited;
thread_local int failures_left = 0;
thread_local int threads_left = unlimited;

// Relaxed, so that watching orders nothing and hides no race.
std::atomic<std::uint64_t> all_bytes{0};

struct Timerfd {
  std::atomic<int> fd{-1};
  std::atomic<Duration> wakeup_time{Duration::zero()};
};
std::array<Timerfd, CLOCK_BOOTTIME + 1> timerfds;

bool take_one(int& left) {
  if (left == 0) return false;
  if (left != unlimited) --left;
  return true;
}

bool may_allocate(std::size_t bytes) {
  ++spent.allocations;
  all_bytes.fetch_add(bytes, std::memory_order_relaxed);
  return !take_one(failures_left) && take_one(allocations_left);
}

void with_limit(int& left, int allowed, const std::function<void()>& action) {
  struct Lift {
    ~Lift() { limit = unlimited; }
    int& limit;
  } const lift{left};
  left = allowed;
  action();
}

}  // namespace

Cost cost_of(const std::function<void()>& action) {
  spent = {};
  action();
  return spent;
}

std::uint64_t bytes_allocated() { return all_bytes.load(std::memory_order_relaxed); }

void with_allocations(int allowed, const std::function<void()>& action) {
  with_limit(allocations_left, allowed, action);
}

void fail_next_allocations(int count) { failures_left = count; }

void with_threads(int allowed, const std::function<void()>& action) {
  with_limit(threads_left, allowed, action);
}

Duration wakeup_time_of(clockid_t clock) {
  return timerfds.at(static_cast<std::size_t>(clock)).wakeup_time;
}

// Declares real_<symbol>, and begins the function that the linker calls in its place.
#define BELFRY_WRAP(Result, symbol, ...)                           \
  Result real_##symbol(__VA_ARGS__) __asm__("__real_" #symbol);    \
  Result wrapped_##symbol(__VA_ARGS__) __asm__("__wrap_" #symbol); \
  Result wrapped_##symbol(__VA_ARGS__)

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): operator new, mangled
BELFRY_WRAP(void*, _Znwm, std::size_t bytes) {
  return may_allocate(bytes) ? real__Znwm(bytes) : throw std::bad_alloc();
}

BELFRY_WRAP(void*, _Znam, std::size_t bytes) {
  return may_allocate(bytes) ? real__Znam(bytes) : throw std::bad_alloc();
}

BELFRY_WRAP(void*, _ZnwmSt11align_val_t, std::size_t bytes, std::align_val_t alignment) {
  return may_allocate(bytes) ? real__ZnwmSt11align_val_t(bytes, alignment) : throw std::bad_alloc();
}

BELFRY_WRAP(void*, _ZnwmRKSt9nothrow_t, std::size_t bytes, const std::nothrow_t& tag) {
  return may_allocate(bytes) ? real__ZnwmRKSt9nothrow_t(bytes, tag) : nullptr;
}

BELFRY_WRAP(void*, _ZnwmSt11align_val_tRKSt9nothrow_t, std::size_t bytes,
            std::align_val_t alignment, const std::nothrow_t& tag) {
  if (!may_allocate(bytes)) return nullptr;
  return real__ZnwmSt11align_val_tRKSt9nothrow_t(bytes, alignment, tag);
}
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

BELFRY_WRAP(void*, malloc, std::size_t bytes) {
  return may_allocate(bytes) ? real_malloc(bytes) : nullptr;
}

BELFRY_WRAP(void*, calloc, std::size_t count, std::size_t size) {
  return may_allocate(count * size) ? real_calloc(count, size) : nullptr;
}

BELFRY_WRAP(void*, mmap, void* address, std::size_t bytes, int protection, int flags, int fd,
            off_t offset) {
  if (may_allocate(bytes)) return real_mmap(address, bytes, protection, flags, fd, offset);
  errno = ENOMEM;
  return MAP_FAILED;
}

BELFRY_WRAP(int, pthread_mutex_lock, pthread_mutex_t* mutex) {
  ++spent.locks;
  return real_pthread_mutex_lock(mutex);
}

BELFRY_WRAP(int, pthread_create, pthread_t* thread, const pthread_attr_t* attributes,
            void* (*body)(void*), void* argument) {
  return take_one(threads_left) ? real_pthread_create(thread, attributes, body, argument) : EAGAIN;
}

BELFRY_WRAP(int, timerfd_create, clockid_t clock, int flags) {
  const int fd = real_timerfd_create(clock, flags);
  Timerfd& newest = timerfds.at(static_cast<std::size_t>(clock));
  newest.wakeup_time = Duration::zero();
  newest.fd = fd;
  return fd;
}

BELFRY_WRAP(int, timerfd_settime, int fd, int flags, const itimerspec* setting, itimerspec* old) {
  for (Timerfd& timerfd : timerfds) {
    if (timerfd.fd != fd || (flags & TFD_TIMER_ABSTIME) == 0) continue;
    timerfd.wakeup_time =
        std::chrono::seconds(setting->it_value.tv_sec) + Duration(setting->it_value.tv_nsec);
  }
  return real_timerfd_settime(fd, flags, setting, old);
}

}  // namespace belfry::test
