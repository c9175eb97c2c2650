#pragma once

// Things for a callback to capture, which tell a test when the callable is destroyed.

#include <atomic>
#include <functional>
#include <memory>
#include <utility>

namespace belfry::test {

using Count = std::atomic<int>;

/// Counts its destructions, a second one too. It is move-only, and what was moved from is silent.
class Mortal {
 public:
  explicit Mortal(Count& deaths) noexcept : deaths_(&deaths) {}
  Mortal(Mortal&& other) noexcept : deaths_(std::exchange(other.deaths_, nullptr)) {}
  Mortal& operator=(Mortal&&) = delete;
  ~Mortal() {
    if (deaths_ != nullptr) ++*deaths_;
  }

 private:
  Count* deaths_;
};

/// Calls `last_words` when its last copy goes.
inline std::shared_ptr<void> on_destruction(std::function<void()> last_words) {
  static int anything = 0;
  return {&anything, [last_words = std::move(last_words)](void* /*unowned*/) { last_words(); }};
}

}  // namespace belfry::test
