#include <atomic>
#include <belfry/timer_service.hpp>
#include <cstdlib>
#include <memory>
#include <new>

#include "drivers/service.hpp"

namespace belfry {
namespace {

/// The one in use is never destroyed, so that static destructors can call it.
class Shared final : public TimerService {
 public:
  explicit Shared(Shared* inherited) : inherited_(inherited) {}

  [[nodiscard]] bool inert() const noexcept { return engine()->inert(); }

  /// If a callback has called exit, the stop cannot join the threads, and nobody else will.
  void stop_for_good() noexcept {
    stop();
    service().detach();
  }

 private:
  [[maybe_unused]] Shared* inherited_;  // the parent's, kept where a leak checker can see it
};

// No lock and no guarded static, as a fork could catch either held.
constinit std::atomic<Shared*> current{nullptr};

void stop_at_exit() {
  if (Shared* const shared = current.load()) shared->stop_for_good();
}

}  // namespace

Scheduler& shared() {
  Shared* seen = current.load();
  if (seen != nullptr && !seen->inert()) return *seen;

  auto fresh = std::make_unique<Shared>(seen);
  if (std::atexit(stop_at_exit) != 0) throw std::bad_alloc();
  if (current.compare_exchange_strong(seen, fresh.get())) seen = fresh.release();
  return *seen;
}

}  // namespace belfry
