#pragma once

#if defined(__SANITIZE_THREAD__)
#define BELFRY_UNDER_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define BELFRY_UNDER_TSAN
#endif
#endif

/// Compiles a hot call as one piece; what it seldom reaches is marked noinline. Builds with
/// assertions or a sanitizer go without, as they would take minutes over it.
#if defined(NDEBUG) && !defined(BELFRY_UNDER_TSAN) && !defined(__SANITIZE_ADDRESS__)
#define BELFRY_HOT [[gnu::flatten]]
#else
#define BELFRY_HOT
#endif

namespace belfry::detail {

/// The same object, at an address that the compiler takes for a new one. Otherwise g++ prepares the
/// addresses for a rare second attempt ahead of the first, and runs out of registers.
template <class T>
T& anew(T& object) noexcept {
  T* address = &object;
  asm volatile("" : "+r"(address));
  return *address;
}

}  // namespace belfry::detail
