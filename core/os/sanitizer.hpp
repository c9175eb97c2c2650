#pragma once

#if defined(__SANITIZE_THREAD__)
#define BELFRY_UNDER_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define BELFRY_UNDER_TSAN
#endif
#endif
