#pragma once

#include "os/sanitizer.hpp"

/// Compiles a hot call as one piece; what it seldom reaches is marked noinline. Builds with
/// assertions or a sanitizer go without, as they would take minutes over it.
#if defined(NDEBUG) && !defined(BELFRY_UNDER_TSAN) && !defined(__SANITIZE_ADDRESS__)
#define BELFRY_HOT [[gnu::flatten]]
#else
#define BELFRY_HOT
#endif
