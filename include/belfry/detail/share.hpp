#pragma once

#include <belfry/detail/export.hpp>
#include <utility>

namespace belfry::detail {

struct Engine;
struct ShareCount;

/// Keeps an engine's memory valid, for a handle that may outlive its scheduler. Each thread has its
/// own count of these, so threads that make handles share no cache line.
class BELFRY_API Share {
 public:
  Share() noexcept = default;
  explicit Share(ShareCount& count) noexcept;
  Share(Share&& other) noexcept : count_(std::exchange(other.count_, nullptr)) {}
  Share& operator=(Share&& other) noexcept {
    Share old(std::move(other));
    std::swap(count_, old.count_);
    return *this;
  }
  ~Share() {
    if (count_ != nullptr) release(*count_);
  }

  explicit operator bool() const noexcept { return count_ != nullptr; }
  [[nodiscard]] Engine& engine() const noexcept;

 private:
  static void release(ShareCount& count) noexcept;

  ShareCount* count_ = nullptr;
};

}  // namespace belfry::detail
