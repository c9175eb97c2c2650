#pragma once

#include <atomic>
#include <belfry/detail/share.hpp>
#include <cstdint>

#include "engine/engine.hpp"

namespace belfry::detail {

/// Whether whoever makes a call keeps the engine alive throughout, whatever user code does.
enum class Held : bool { no, yes };

/// A thread's stay inside the engine, for one call. It finds the thread's record, and keeps the
/// engine from being shut down at the price of two plain stores: see Caller::depth.
class CallGuard {
 public:
  CallGuard(Engine& called, Held held) noexcept : engine(called), held_(held == Held::yes) {
    enter();
  }
  CallGuard(const CallGuard&) = delete;
  CallGuard& operator=(const CallGuard&) = delete;
  ~CallGuard() { leave(); }

  /// It may be another after `outside`.
  [[nodiscard]] Caller& caller() const noexcept { return *caller_; }
  [[nodiscard]] ThreadId thread() const noexcept { return caller_->thread; }
  [[nodiscard]] bool on_spare_record() const noexcept { return caller_->spare; }
  [[nodiscard]] Share share() const noexcept { return Share(caller_->shares); }

  /// Runs user code, or a wait, with nothing of this thread's held. User code may destroy the
  /// scheduler, switch stacks and come back on another thread. `body` must not throw.
  template <class Body>
  void outside(const Body& body) noexcept {
    if (!held_) {
      keep_alive_ = share();
      held_ = true;
    }
    leave();
    body();
    enter();
  }

  Engine& engine;

 private:
  void enter() noexcept {
    ThisThread& thread = engine.library.this_thread();
    caller_ = thread.find(engine.serial);
    if (caller_ == nullptr) [[unlikely]]
      caller_ = &engine.callers.enrol_or_lend(thread);
    caller_->depth.store(depth() + 1, std::memory_order_relaxed);
  }

  // The engine may be freed as soon as the depth is zero, unless something else keeps it.
  void leave() noexcept {
    if (caller_->spare) [[unlikely]]
      return leave_spare(engine, *caller_);
    caller_->depth.store(depth() - 1, std::memory_order_release);
  }
  [[gnu::noinline]] static void leave_spare(Engine& engine, Caller& record) noexcept {
    const Share keep_alive(record.shares);
    record.depth.store(0, std::memory_order_release);
    Callers::hand_back(engine, record);
  }

  [[nodiscard]] std::uint32_t depth() const noexcept {
    return caller_->depth.load(std::memory_order_relaxed);
  }

  Caller* caller_ = nullptr;
  bool held_;

  Share keep_alive_;
};

/// Runs `body(CallGuard&)`, unless this is a forked child.
template <class Result, class Body>
Result with_call(Engine& engine, Held held, Result if_inert, const Body& body) {
  if (engine.inert()) [[unlikely]]
    return if_inert;
  CallGuard call(engine, held);
  return body(call);
}

/// Empty in a forked child, where a handle has nothing to do.
inline Share share_of(Engine& engine) noexcept {
  return engine.inert() ? Share() : CallGuard(engine, Held::yes).share();
}

}  // namespace belfry::detail
