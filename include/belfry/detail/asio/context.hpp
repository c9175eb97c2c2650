#pragma once

#include <belfry/detail/asio/expiry_queue.hpp>
#include <belfry/detail/asio/resources.hpp>
#include <belfry/detail/executor_scope.hpp>
#include <belfry/detail/scheduler_link.hpp>
#include <concepts>
#include <memory>
#include <stdexcept>
#include <utility>

namespace belfry::detail {

[[noreturn]] inline void throw_locking_is_off() {
  throw std::logic_error(
      "belfry: this Asio context's concurrency hint turns its locking off, so no other thread may "
      "reach it. Use another hint, or give use_scheduler a TimerLoop that the same thread drives");
}

/// What Belfry keeps for one Asio context. Timers and executors share it, so it may outlive the
/// context.
template <class Asio>
struct ContextState {
  explicit ContextState(typename Asio::Context& owner)
      : queue(Asio::template service<typename Asio::Queue>(owner)),
        has_locking(Asio::has_locking(queue)) {}

  /// The timers end while the expiry queue is still open. Otherwise the timer thread would drop a
  /// run that came due, and so destroy that timer's callable itself.
  void shut_down() noexcept {
    scope->end_timers();
    expiries->close();
    resources.shut_down_all();
  }

  /// Only for a thread that knows the context to be alive, such as a resource's before its
  /// shutdown.
  typename Asio::Queue& queue;
  const bool has_locking;
  const std::shared_ptr<ExpiryQueue<Asio>> expiries = std::make_shared<ExpiryQueue<Asio>>(queue);
  const std::shared_ptr<ExecutorScope> scope =
      std::make_shared<ExecutorScope>(has_locking ? nullptr : &throw_locking_is_off);
  ResourceRegistry resources;
};

/// Tells the state of its context's shutdown. Services shut down newest first, and the context's
/// queue is older than this one, so the queue is emptied after Belfry's last use of it.
///
/// The reactor must be older too. A thread that stops a scheduler may be closing the sockets that
/// its timers own. This service waits for that thread, while the reactor's shutdown takes no heed.
template <class Asio>
class ContextService final : public Asio::Context::service {
 public:
  using key_type = ContextService;
  static inline typename Asio::Context::id id;  // the key where there is no RTTI

  explicit ContextService(typename Asio::Context& owner)
      : Asio::Context::service(owner), state_(std::make_shared<ContextState<Asio>>(owner)) {
    Asio::template service<typename Asio::Poller>(owner);
  }
  ~ContextService() override { shutdown(); }  // Asio skips one that is made during the shutdown

  [[nodiscard]] const std::shared_ptr<ContextState<Asio>>& state() const noexcept { return state_; }

 private:
  void shutdown() override {
    if (!std::exchange(shut_down_, true)) state_->shut_down();
  }

  std::shared_ptr<ContextState<Asio>> state_;
  bool shut_down_ = false;
};

template <class Asio>
const std::shared_ptr<ContextState<Asio>>& state_of(typename Asio::Context& context) {
  return Asio::template service<ContextService<Asio>>(context).state();
}

/// As state_of, for a context that `scheduler` is to reach. Throws std::logic_error if it cannot.
template <class Asio>
const std::shared_ptr<ContextState<Asio>>& state_for(typename Asio::Context& context,
                                                     const SchedulerLink& scheduler) {
  const auto& state = state_of<Asio>(context);
  if (!state->has_locking && scheduler.has_own_thread()) throw_locking_is_off();
  return state;
}

template <class E, class Asio>
concept HasContext = Asio::template can_query_context<E> || requires(const E& executor) {
  { executor.context() } -> std::convertible_to<typename Asio::Context&>;
};

template <class Asio, HasContext<Asio> E>
typename Asio::Context& context_of(const E& executor) {
  if constexpr (Asio::template can_query_context<E>) {
    return Asio::query_context(executor);
  } else {
    return executor.context();
  }
}

/// The fallback that Asio gives back when it is asked for the executor of a handler that has none.
struct NoExecutor {};

/// Whether a handler, or an operation's initiation, names an executor that has a context.
template <class T, class Asio>
concept HasExecutor = HasContext<typename Asio::template ExecutorOf<T, NoExecutor>, Asio>;

}  // namespace belfry::detail
