#pragma once

// Stops a build that cannot work, with the reason. A compiler goes on after #error, and would bury
// that under hundreds more. A header that does not exist is the one thing that ends it at once.

#if __cplusplus < 202002L
#error "Belfry needs C++20: compile with -std=c++20 or later, or use the C header belfry/belfry.h."
#include <stopping here>
#elif __SIZEOF_POINTER__ != 8
#error "Belfry needs a 64-bit target: its lock-free steps work on 64-bit words and pointers."
#include <stopping here>
#endif

#include <version>

#ifndef __cpp_lib_jthread
#error "Belfry needs std::stop_token: libc++ 18 and 19 have it only with -fexperimental-library."
#include <stopping here>
#endif
