#include <atomic>
#include <belfry/timer_service.hpp>
#include <chrono>
#include <cstdlib>
#include <memory>
#include <new>

#include "drivers/service.hpp"
#include "operations/stop.hpp"
#include "os/stderr.hpp"

namespace belfry {

/// The service behind shared(). The one in use is never destroyed, so that static destructors can
/// call it.
class detail::SharedService final : public TimerService {
 public:
  explicit SharedService(SharedService* parents)
      : TimerService(ForTheProcess{}), inherited(parents) {}

  [[nodiscard]] bool in_forked_child() const noexcept { return engine()->in_forked_child(); }

  /// If a callback has called exit, the stop cannot join the threads, and nobody else will.
  void stop_for_good() noexcept {
    if (!stop_for(exit_timeout) && !is_inside(*engine())) name_what_is_stuck();
    stop();
    service_->detach();
  }

  SharedService* const inherited;  // the parent's, kept where a leak checker can see it

 private:
  static constexpr std::chrono::seconds exit_timeout{2};

  void name_what_is_stuck() const noexcept {
    constexpr const char* context = "exit has waited two seconds";
    bool named = false;
    inspect([&named](const TimerInfo& timer) {
      if (timer.state != TimerInfo::State::running) return;
      os::print_vital_line(context, timer.name, "a callback of shared() is still running");
      named = true;
    });
    if (!named)
      os::print_vital_line(context, {}, "a destructor or an executor of shared() is still running");
  }
};

namespace {

using detail::SharedService;

// There is no lock and no guarded static, as a fork could catch either held. The exchange that
// installs a service releases its construction to every load.
constinit std::atomic<SharedService*> current{nullptr};

void stop_at_exit() {
  if (SharedService* const shared = current.load()) shared->stop_for_good();
}

}  // namespace

Scheduler& shared() {
  SharedService* seen = current.load();
  if (seen != nullptr && !seen->in_forked_child()) return *seen;

  auto fresh = std::make_unique<SharedService>(seen);
  if (std::atexit(stop_at_exit) != 0) throw std::bad_alloc();
  if (current.compare_exchange_strong(seen, fresh.get())) seen = fresh.release();
  return *seen;
}

}  // namespace belfry
