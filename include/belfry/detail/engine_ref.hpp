#pragma once

#include <belfry/detail/export.hpp>
#include <utility>

namespace belfry::detail {

struct Engine;

/// A counted reference that keeps an engine's memory valid, for a handle that may outlive its
/// scheduler. Taking and releasing one writes only the calling thread's own state, so threads do
/// not contend: see core/engine/thread_registry.hpp.
class BELFRY_API EngineRef {
 public:
  EngineRef() noexcept = default;
  explicit EngineRef(Engine& engine) noexcept;
  EngineRef(EngineRef&& other) noexcept : engine_(std::exchange(other.engine_, nullptr)) {}
  EngineRef& operator=(EngineRef&& other) noexcept {
    EngineRef old(std::move(other));
    std::swap(engine_, old.engine_);
    return *this;
  }
  ~EngineRef() {
    if (engine_ != nullptr) release(*engine_);
  }

  explicit operator bool() const noexcept { return engine_ != nullptr; }
  [[nodiscard]] Engine& operator*() const noexcept { return *engine_; }
  [[nodiscard]] Engine* operator->() const noexcept { return engine_; }

 private:
  static void release(Engine& engine) noexcept;

  Engine* engine_ = nullptr;
};

}  // namespace belfry::detail
