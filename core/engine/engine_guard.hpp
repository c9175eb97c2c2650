#pragma once

#include <cassert>
#include <utility>

#include "engine/engine.hpp"

namespace belfry::detail {

/// Every call into the engine makes one of these. It finds the calling thread's state, and takes a
/// reference so that the engine is not freed during the call: see thread_registry.hpp. Guards on
/// one thread nest only through `call_user_code`, as the fallback thread state cannot be taken
/// twice.
class EngineGuard {
 public:
  explicit EngineGuard(Engine& called) noexcept
      : EngineGuard(called, called.library.find_thread_state(called)) {}

  /// A faster constructor for a function that has run no user code yet: see
  /// find_thread_state_at_entry. It takes a twelfth off a coarse cancel and add.
  struct AtEntry {};
  EngineGuard(Engine& called, AtEntry /*tag*/) noexcept
      : EngineGuard(called, find_thread_state_at_entry(called)) {}

  EngineGuard(const EngineGuard&) = delete;
  EngineGuard& operator=(const EngineGuard&) = delete;
  ~EngineGuard() {
    if (thread_state_ == nullptr) [[unlikely]]
      return;
    thread_state_->release_reference();
    thread_state_->leave();
  }

  /// A guard tests as false in a forked child, where a call must do nothing.
  explicit operator bool() const noexcept { return thread_state_ != nullptr; }

  /// Do not keep the result across `call_user_code`, which may come back on another thread.
  [[nodiscard]] ThreadState& thread_state() const noexcept {
    assert(thread_state_->thread == engine.library.this_thread().id);
    return *thread_state_;
  }
  [[nodiscard]] ThreadId thread() const noexcept { return thread_state_->thread; }

  /// Runs user code, or a wait. User code may destroy the scheduler, fork, or switch stacks and
  /// come back on another thread, so the thread state is looked up again afterwards. `body` must
  /// not throw. Returns false if this is now a forked child.
  template <class Body>
  bool call_user_code(const Body& body) noexcept {
    if (thread_state_->is_fallback) [[unlikely]]
      thread_state_->leave();
    body();
    ThreadState* const thread_state = engine.library.find_thread_state(engine);
    if (thread_state == nullptr) [[unlikely]]
      return false;
    thread_state_ = thread_state;
    return true;
  }

  /// Passes a copy to `body(EngineGuard&)`, which is not inlined. This guard can then stay in
  /// registers, which takes a twelfth off a cancel and an add.
  template <class Body>
  void with_copy(const Body& body) noexcept {
    EngineGuard copy(*this, std::exchange(thread_state_, nullptr));
    body(copy);
    thread_state_ = std::exchange(copy.thread_state_, nullptr);
    assert(thread_state_ != nullptr);
  }

  /// Reads the thread-local storage directly. A compiler may keep its address for a whole function,
  /// so this is wrong after user code that may have changed threads. A function that a user calls
  /// must therefore be noinline to use it, or link-time optimisation could merge the two. An engine
  /// that another copy of the library made is never the recent one here.
  [[nodiscard]] static ThreadState* find_thread_state_at_entry(Engine& engine) noexcept {
    const ThisThread& thread = seam::per_thread<ThisThread>();
    if (thread.recent_scheduler != engine.serial) [[unlikely]]
      return engine.library.find_thread_state(engine);
    assert(thread.recent_thread_state != nullptr);
    return thread.recent_thread_state;
  }

  Engine& engine;

 private:
  EngineGuard(Engine& called, ThreadState* thread_state) noexcept
      : engine(called), thread_state_(thread_state) {
    if (thread_state_ != nullptr) [[likely]]
      thread_state_->take_reference();
  }
  EngineGuard(const EngineGuard& original, ThreadState* thread_state) noexcept
      : engine(original.engine), thread_state_(thread_state) {}

  ThreadState* thread_state_;
};

}  // namespace belfry::detail
