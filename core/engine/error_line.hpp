#pragma once

#include <cstdio>
#include <exception>

namespace belfry::detail {

/// Prints one line on stderr.
inline void print_error(const char* context, const std::exception_ptr& error) noexcept {
  try {
    std::rethrow_exception(error);
  } catch (const std::exception& exception) {
    std::fprintf(stderr, "belfry: %s: %s\n", context, exception.what());
  } catch (...) {
    std::fprintf(stderr, "belfry: %s: not a std::exception\n", context);
  }
}

}  // namespace belfry::detail
