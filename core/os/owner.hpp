#pragma once

#include <atomic>

#include "os/seam.hpp"

namespace belfry::detail {

/// For assertions: which one thread may use something. It starts as the thread that makes it, and
/// does nothing in a build without assertions. Relaxed: a thread only looks for its own claim.
class Owner {
 public:
  Owner() noexcept { claim(); }

  void claim() noexcept { set(this_thread()); }
  void release() noexcept { set(nullptr); }
  [[nodiscard]] bool is_this_thread() const noexcept {
    return thread_.load(std::memory_order_relaxed) == this_thread();
  }

 private:
#ifdef NDEBUG
  static constexpr bool checked = false;
#else
  static constexpr bool checked = true;
#endif
  struct Token {};

  /// It is not inlined, as user code may come back on another thread.
  [[gnu::noinline]] static const Token* address_of_token() noexcept {
    const Token* volatile address = &seam::per_thread<Token>();
    return address;
  }
  static const Token* this_thread() noexcept { return checked ? address_of_token() : nullptr; }
  void set(const Token* thread) noexcept {
    if (checked) thread_.store(thread, std::memory_order_relaxed);
  }

  std::atomic<const Token*> thread_{nullptr};
};

}  // namespace belfry::detail
