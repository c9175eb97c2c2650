#pragma once

#include <belfry/detail/traits.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/tick.hpp>
#include <belfry/timer_id.hpp>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

// Erases a callback's type, so that the library can keep it in a slot.
namespace belfry::detail {

/// What fits a slot, and what fits a side block. Anything larger is allocated.
inline constexpr std::size_t inline_size = 24;
inline constexpr std::size_t block_size = 64;
inline constexpr std::size_t inline_alignment = 16;

struct CallableOps {
  /// Builds the callable in `storage`. It is the last step of an add that can fail.
  void (*construct)(void* storage, void* source, TimerId id);
  void (*invoke)(void* storage, Tick& tick);
  /// Null if there is nothing to destroy.
  void (*destroy)(void* storage) noexcept;
  /// The callable's type, or the signature of a function that has it as the parameter `Named`.
  const char* (*name)() noexcept = nullptr;
  /// Whether `storage` must be a side block.
  bool needs_block = false;
  /// Zero if there is neither anything to destroy nor a side block.
  Trait cleanup = Trait::cleanup;
};

template <class Named>
const char* name_of() noexcept {
  return __PRETTY_FUNCTION__;
}

/// A callback on the adder's stack, on its way into a slot. No `ops` means a null or empty one.
struct CallableSource {
  const CallableOps* ops = nullptr;
  void* object = nullptr;
};

inline CallableSource checked(CallableSource callback) {
  if (callback.ops == nullptr) throw_invalid_argument("callback", "is a null or empty callable");
  return callback;
}

template <class F, class... Args>
concept VoidCall =
    std::invocable<F&, Args&...> && std::is_void_v<std::invoke_result_t<F&, Args&...>>;

template <class F, class... Args>
concept Callback = VoidCall<F, Args...> || VoidCall<F, Args..., Tick>;

template <class F, class... Args>
void call(F& callback, Tick& tick, Args&... args) {
  if constexpr (VoidCall<F, Args...>) {
    std::invoke(callback, args...);
  } else {
    std::invoke(callback, args..., tick);
  }
}

template <class F, class Named>
struct InPlace {
  static F& get(void* storage) noexcept { return *std::launder(static_cast<F*>(storage)); }
  static void construct(void* storage, void* source, TimerId /*id*/) {
    ::new (storage) F(std::move(*static_cast<F*>(source)));
  }
  static void invoke(void* storage, Tick& tick) { detail::call(get(storage), tick); }
  static void destroy(void* storage) noexcept { get(storage).~F(); }
  static constexpr bool trivial = std::is_trivially_destructible_v<F>;
  static constexpr bool large = sizeof(F) > inline_size;
  static constexpr CallableOps ops{
      construct,      invoke, trivial ? nullptr : destroy,
      name_of<Named>, large,  trivial && !large ? Trait::none : Trait::cleanup};
};

template <class F, class Named>
struct OnHeap {
  static F* get(void* storage) noexcept { return *std::launder(static_cast<F**>(storage)); }
  static void construct(void* storage, void* source, TimerId /*id*/) {
    ::new (storage) F*(new F(std::move(*static_cast<F*>(source))));
  }
  static void invoke(void* storage, Tick& tick) { detail::call(*get(storage), tick); }
  static void destroy(void* storage) noexcept { delete get(storage); }
  static constexpr CallableOps ops{construct, invoke, destroy, name_of<Named>};
};

/// Returns true for null pointers, and for wrappers such as std::function that test as false.
template <class F>
bool is_empty(const F& callback) {
  constexpr bool pointer = std::is_pointer_v<F> || std::is_member_pointer_v<F>;
  constexpr bool wrapper =
      std::is_constructible_v<bool, const F&> && !std::is_convertible_v<F, bool>;
  if constexpr (pointer || wrapper) {
    return !static_cast<bool>(callback);
  } else {
    return false;
  }
}

template <class Named, class F>
CallableSource source_of(F& callable) noexcept {
  if constexpr (sizeof(F) <= block_size && alignof(F) <= inline_alignment) {
    return {&InPlace<F, Named>::ops, static_cast<void*>(std::addressof(callable))};
  } else {
    return {&OnHeap<F, Named>::ops, std::addressof(callable)};
  }
}

/// Checks the callback, binds its arguments and gives it to `add`, which moves from it.
template <class Add, class F, class... Args>
[[gnu::always_inline]] inline auto with_source(const Add& add, F& callback, Args&... args)
    -> decltype(add(CallableSource{})) {
  static_assert(Callback<F, Args...>,
                "belfry: a callback must return void and take nothing or a belfry::Tick& "
                "(after its stored arguments, if it has any)");
  if constexpr (!Callback<F, Args...>) {
    return {};  // keeps the message above the only error
  } else if (detail::is_empty(callback)) {
    return add(CallableSource{});
  } else if constexpr (sizeof...(Args) > 0) {
    auto bound = [callback = std::move(callback), ... args = std::move(args)](Tick& tick) mutable {
      detail::call(callback, tick, args...);
    };
    return add(detail::source_of<F>(bound));
  } else {
    return add(detail::source_of<F>(callback));
  }
}

}  // namespace belfry::detail
