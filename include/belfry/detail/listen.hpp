#pragma once

#include <memory>
#include <stop_token>

namespace belfry::detail {

/// Calls `on_stop(context)` at a stop request, until the result is released.
using Listen = std::shared_ptr<void> (*)(const std::stop_token& token,
                                         void (*on_stop)(void*) noexcept, void* context);

/// Compiled into the program, never into the library: the two sides of a std::stop_callback work
/// together only if they come from the same version of the standard library.
template <class Token = std::stop_token>
std::shared_ptr<void> listen(const Token& token, void (*on_stop)(void*) noexcept, void* context) {
  auto callback = [on_stop, context] { on_stop(context); };
  return std::make_shared<std::stop_callback<decltype(callback)>>(token, callback);
}

}  // namespace belfry::detail
