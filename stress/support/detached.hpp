#pragma once

#include <coroutine>

#include "support/verdict.hpp"

namespace stress {

/// A coroutine that starts at once and frees itself when it ends.
struct Detached {
  struct promise_type {  // NOLINT(readability-identifier-naming): the language's name
    Detached get_return_object() noexcept {
      return {std::coroutine_handle<promise_type>::from_promise(*this)};
    }
    std::suspend_never initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { fail("a sleep throws only what an add throws"); }
  };

  /// Valid until the coroutine ends.
  std::coroutine_handle<> handle;
};

}  // namespace stress
