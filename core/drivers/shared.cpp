#include <atomic>
#include <belfry/timer_service.hpp>
#include <cstdlib>
#include <memory>
#include <new>

#include "os/fork.hpp"

namespace belfry {
namespace {

/// Never destroyed, so that static destructors can use it.
struct Shared {
  detail::os::Birthplace birthplace;
  TimerService service;
  Shared* inherited = nullptr;  // the parent's, kept where a leak checker can see it
};

// No lock and no guarded static, as a fork could catch either held.
constinit std::atomic<Shared*> current{nullptr};

void stop_at_exit() {
  if (Shared* const shared = current.load()) shared->service.stop();
}

}  // namespace

Scheduler& shared() {
  Shared* seen = current.load();
  if (seen != nullptr && !seen->birthplace.left()) return seen->service;

  auto fresh = std::make_unique<Shared>();
  fresh->inherited = seen;
  if (std::atexit(stop_at_exit) != 0) throw std::bad_alloc();
  if (current.compare_exchange_strong(seen, fresh.get())) seen = fresh.release();
  return seen->service;
}

}  // namespace belfry
