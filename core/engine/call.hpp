#pragma once

#include <cassert>
#include <utility>

#include "engine/engine.hpp"

namespace belfry::detail {

/// A thread's stay inside the engine. It finds the thread's record, and holds the engine: see
/// callers.hpp. Calls on one thread nest only through `outside`, as the spare record cannot be
/// taken twice.
class Call {
 public:
  explicit Call(Engine& called) noexcept : Call(called, called.library.find_record(called)) {}

  /// The same, for a function that has run no user code yet: see find_record_at_entry. It
  /// takes a twelfth off a coarse cancel and add.
  struct AtEntry {};
  Call(Engine& called, AtEntry /*tag*/) noexcept : Call(called, find_record_at_entry(called)) {}

  Call(const Call&) = delete;
  Call& operator=(const Call&) = delete;
  ~Call() {
    if (caller_ == nullptr) [[unlikely]]
      return;
    caller_->release_hold();
    caller_->leave();
  }

  /// False in a forked child, where a call must do nothing.
  explicit operator bool() const noexcept { return caller_ != nullptr; }

  /// It may be another record after `outside`.
  [[nodiscard]] Caller& caller() const noexcept {
    assert(caller_->thread == engine.library.this_thread().id);
    return *caller_;
  }
  [[nodiscard]] ThreadId thread() const noexcept { return caller_->thread; }

  /// Runs user code, or a wait. User code may destroy the scheduler, fork, or switch stacks and
  /// come back on another thread. `body` must not throw. False if this is now a forked child.
  template <class Body>
  bool outside(const Body& body) noexcept {
    if (caller_->spare) [[unlikely]]
      caller_->leave();
    body();
    Caller* const record = engine.library.find_record(engine);
    if (record == nullptr) [[unlikely]]
      return false;
    caller_ = record;
    return true;
  }

  /// Passes a copy to `body(Call&)`, which is not inlined. This one can then stay in registers,
  /// which takes a twelfth off a cancel and an add.
  template <class Body>
  void with_copy(const Body& body) noexcept {
    Call copy(*this, std::exchange(caller_, nullptr));
    body(copy);
    caller_ = std::exchange(copy.caller_, nullptr);
    assert(caller_ != nullptr);
  }

  /// Reads the thread-local storage directly. A compiler may keep its address for a whole function,
  /// so this is wrong after user code that may have changed threads. An engine that another copy of
  /// the library made is never the recent one here.
  [[nodiscard]] static Caller* find_record_at_entry(Engine& engine) noexcept {
    const ThisThread& thread = seam::per_thread<ThisThread>();
    if (thread.recent_scheduler != engine.serial) [[unlikely]]
      return engine.library.find_record(engine);
    assert(thread.recent_record != nullptr);
    return thread.recent_record;
  }

  Engine& engine;

 private:
  Call(Engine& called, Caller* record) noexcept : engine(called), caller_(record) {
    if (caller_ != nullptr) [[likely]]
      caller_->take_hold();
  }
  Call(const Call& original, Caller* record) noexcept : engine(original.engine), caller_(record) {}

  Caller* caller_;
};

}  // namespace belfry::detail
