#pragma once

#include <cstddef>
#include <new>
#include <stop_token>

namespace belfry::detail {

/// The room that the library keeps for a listener to a stop token.
inline constexpr std::size_t listener_size = 72;
inline constexpr std::size_t listener_alignment = 8;

using OnStop = void (*)(void* context) noexcept;

struct ListenerOps {
  /// Builds a listener in `storage`, which calls `on_stop(context)` at a stop request.
  void (*construct)(void* storage, const std::stop_token& token, OnStop on_stop,
                    void* context) noexcept;
  void (*destroy)(void* storage) noexcept;
};

/// Compiled into the program, never into the library: the two sides of a std::stop_callback work
/// together only if they come from the same version of the standard library.
template <class Token = std::stop_token>
struct Listener {
  struct Notify {
    void operator()() const noexcept { on_stop(context); }

    OnStop on_stop;
    void* context;
  };
  using Callback = std::stop_callback<Notify>;
  static_assert(sizeof(Callback) <= listener_size && alignof(Callback) <= listener_alignment);

  static void construct(void* storage, const Token& token, OnStop on_stop, void* context) noexcept {
    ::new (storage) Callback(token, Notify{on_stop, context});
  }
  static void destroy(void* storage) noexcept {
    std::launder(static_cast<Callback*>(storage))->~Callback();
  }
  static constexpr ListenerOps ops{construct, destroy};
};

}  // namespace belfry::detail
