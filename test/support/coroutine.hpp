#pragma once

#include <coroutine>
#include <exception>

namespace belfry::test {

/// A coroutine that starts at once. Its frame goes when it ends, or when it is destroyed by hand.
struct Coroutine {
  // NOLINTNEXTLINE(readability-identifier-naming): the language's name
  struct promise_type {
    Coroutine get_return_object() {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { std::terminate(); }
  };

  std::coroutine_handle<> handle;
};

}  // namespace belfry::test
