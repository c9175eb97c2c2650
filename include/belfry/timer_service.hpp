#pragma once

#include <belfry/detail/export.hpp>
#include <belfry/options.hpp>
#include <belfry/policy.hpp>
#include <belfry/scheduler.hpp>
#include <memory>

namespace belfry {

namespace detail {
class Service;
class SharedService;
}  // namespace detail

/// A scheduler with its own threads: one timer thread, and a pool of workers.
///
/// Idle, it makes no wake-ups. Its threads block the signals that its creator blocks, and all
/// asynchronous ones but for SIGPROF. It holds five descriptors, all close-on-exec. In a forked
/// child it is stopped, empty and safe to destroy, and its callables are neither run nor
/// destroyed there.
class BELFRY_API TimerService : public Scheduler {
 public:
  /// Throws std::system_error, naming the call, when there are no descriptors or threads.
  explicit TimerService(Options options = {});

  /// stop(). It may run as soon as a callback has signalled, even if the call that added that
  /// callback has not yet returned.
  ~TimerService() override;

  /// Refuses new timers, cancels every pending one, and returns when running callbacks have ended
  /// and every callable is destroyed. It may be called twice and from several threads; the first
  /// call fixes the mode. Called from inside a callback, a hook or a capture's destructor, it does
  /// not wait, and the threads finish by themselves.
  void stop(Stop mode = Stop::cancel_pending) noexcept;

  /// As stop, but waits no longer than `limit` for callbacks, and is false if some are left. A
  /// later stop, or the destructor, waits for those. Throws std::invalid_argument for NaN.
  bool stop_for(AnyDuration limit, Stop mode = Stop::cancel_pending);

 private:
  friend class detail::SharedService;

  /// It is no aggregate, or clang could take `{.workers = 0}` in a template for one of these.
  struct ForTheProcess {
    explicit ForTheProcess() = default;
  };
  explicit TimerService(ForTheProcess /*tag*/);

  std::shared_ptr<detail::Service> service_;
};

/// One service for the process, started on first use and stopped at exit. It stays safe to use
/// after that, from static destructors too. A forked child gets a new one. If exit has waited two
/// seconds for its callbacks, it names them on stderr, and goes on waiting.
[[nodiscard]] BELFRY_API Scheduler& shared();

}  // namespace belfry
