#pragma once

#include <string>
#include <system_error>

namespace belfry::detail::os {

/// Throws std::system_error, naming the call, unless `error` is zero.
inline void check(int error, const char* call) {
  if (error != 0) {
    throw std::system_error(error, std::generic_category(), std::string("belfry: ") + call);
  }
}

}  // namespace belfry::detail::os
