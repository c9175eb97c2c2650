#pragma once

#if defined(__SANITIZE_THREAD__)
#define BELFRY_UNDER_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define BELFRY_UNDER_TSAN
#endif
#endif

/// Compiles a hot call as one piece; what it seldom reaches is marked noinline. That takes a
/// quarter off a cancel and an add. Builds with assertions or a sanitizer go without, as they would
/// take minutes over it.
#if defined(NDEBUG) && !defined(BELFRY_UNDER_TSAN) && !defined(__SANITIZE_ADDRESS__)
#define BELFRY_HOT [[gnu::flatten]]
#else
#define BELFRY_HOT
#endif
