#pragma once

// Belfry for standalone Asio. It is header-only: the library itself does not depend on Asio.

#include <asio/any_io_executor.hpp>
#include <asio/associated_cancellation_slot.hpp>
#include <asio/associated_executor.hpp>
#include <asio/associator.hpp>
#include <asio/async_result.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/detail/op_queue.hpp>
#include <asio/detail/reactor.hpp>
#include <asio/detail/scheduler.hpp>
#include <asio/detail/timer_scheduler.hpp>
#include <asio/detail/wait_handler.hpp>
#include <asio/dispatch.hpp>
#include <asio/error.hpp>
#include <asio/execution.hpp>
#include <asio/execution_context.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <asio/system_executor.hpp>
#include <asio/wait_traits.hpp>
#include <belfry/detail/asio/cancel_after.hpp>
#include <belfry/detail/asio/executor.hpp>
#include <belfry/detail/asio/sleep.hpp>
#include <belfry/detail/asio/timer.hpp>
#include <belfry/executor.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>
#include <type_traits>
#include <utility>

namespace belfry {

namespace detail {

struct StandaloneAsio {
  using Context = ::asio::execution_context;
  using ErrorCode = ::asio::error_code;
  using SystemExecutor = ::asio::system_executor;
  using WaitTraits = ::asio::wait_traits<Clock>;
  template <class E>
  using WorkGuard = ::asio::executor_work_guard<E>;
  template <class E>
  using DefaultToken = typename ::asio::default_completion_token<E>::type;
  template <class T, class Fallback>
  using ExecutorOf = typename ::asio::associated_executor<T, Fallback>::type;
  template <class Token, class... Signatures>
  using Result = ::asio::async_result<Token, Signatures...>;

  // These are the parts of which Asio builds its own timers. They are not its public interface.
  using Queue = ::asio::detail::scheduler;
  using Reactor = ::asio::detail::reactor;
  using Poller = ::asio::detail::timer_scheduler;  // the reactor, or else io_uring
  using Operation = ::asio::detail::scheduler_operation;
  using Wait = ::asio::detail::wait_op;
  template <class Handler, class E>
  using WaitOf = ::asio::detail::wait_handler<Handler, E>;
  template <class T>
  using List = ::asio::detail::op_queue<T>;

  static constexpr auto operation_aborted = ::asio::error::operation_aborted;
  static constexpr auto try_again = ::asio::error::try_again;
  template <class E>
  static constexpr bool can_query_context =
      ::asio::can_query<const E&, ::asio::execution::context_t>::value;
  template <class E>
  static constexpr bool can_drop_work =
      ::asio::can_prefer<const E&, ::asio::execution::outstanding_work_t::untracked_t>::value;

  template <class Service>
  static Service& service(Context& context) {
    return ::asio::use_service<Service>(context);
  }
  static Context& query_context(const auto& executor) {
    return ::asio::query(executor, ::asio::execution::context);
  }
  static auto without_work(const auto& executor) {
    return ::asio::prefer(executor, ::asio::execution::outstanding_work_t::untracked);
  }
  static void post(const auto& executor, auto function) {
    ::asio::post(executor, std::move(function));
  }
  static void dispatch(const auto& executor, auto function) {
    ::asio::dispatch(executor, std::move(function));
  }
  static auto executor_of(const auto& handler, const auto&... fallback) {
    return ::asio::get_associated_executor(handler, fallback...);
  }
  template <class Token, class... Signatures, class Initiation, class... Args>
  static auto initiate(Initiation initiation, std::type_identity_t<Token>& token, Args&&... args)
      -> decltype(::asio::async_initiate<Token, Signatures...>(std::move(initiation), token,
                                                               std::forward<Args>(args)...)) {
    return ::asio::async_initiate<Token, Signatures...>(std::move(initiation), token,
                                                        std::forward<Args>(args)...);
  }

  static constexpr bool has_slots = true;
  using Cancellation = ::asio::cancellation_type;
  using Signal = ::asio::cancellation_signal;
  using Slot = ::asio::cancellation_slot;
  static auto slot_of(const auto& handler) {
    return ::asio::get_associated_cancellation_slot(handler);
  }
};

}  // namespace detail

// The namespace keeps these apart from their twins for the other Asio, in a program that has both.
inline namespace standalone_asio {

/// Asio's steady_timer on Belfry, with the same constructors, members and behaviour.
///
/// It runs on its context's scheduler, and `expires_after` counts from that scheduler's now().
/// The context and the scheduler may be destroyed in either order. When the scheduler stops, waits
/// complete with operation_aborted. On VirtualTimers, the blocking `wait` throws std::logic_error.
using AsioTimer = detail::BasicAsioTimer<detail::StandaloneAsio, ::asio::any_io_executor>;

/// Chooses the scheduler of a context's AsioTimers, which is otherwise shared(). Throws
/// std::logic_error once the first of them has been made.
inline void use_scheduler(::asio::execution_context& context, Scheduler& timers) {
  detail::TimerSource<detail::StandaloneAsio>::choose(context, timers);
}

/// For Schedule::via: posts each run to a strand, an io_context's executor or a pool. It holds no
/// work, so a pending timer does not keep run() from returning. The context's shutdown cancels each
/// timer that runs on it, and later adds give an empty id.
template <class AsioExecutor>
[[nodiscard]] Executor asio_executor(const AsioExecutor& executor) {
  return detail::make_asio_executor<detail::StandaloneAsio>(executor);
}

/// An Asio operation with the signature void(error_code), which completes `delay` after it starts.
///
/// The handler must have an executor. It is called once, there, never inside this call, and counts
/// as work until then. It gets operation_aborted through its cancellation slot or when the
/// scheduler stops, and try_again at the limit on timers. If its context is destroyed first, it is
/// destroyed uncalled. Throws std::invalid_argument for NaN.
template <class Token>
auto async_sleep(Scheduler& timers, AnyDuration delay, Token&& token) {
  return ::asio::async_initiate<Token, void(::asio::error_code)>(
      detail::StartSleep<detail::StandaloneAsio>(timers, delay), token);
}

/// Adapts a completion token. If the operation has not completed `delay` after it starts, it gets a
/// terminal cancellation on its handler's executor. That also happens if the scheduler stops first,
/// or is at its limit on timers. The token's own cancellation slot still reaches the operation.
///
/// The timer ends before the handler is called, and posts nothing if the operation was in time. The
/// handler or the operation must have an executor. Throws std::invalid_argument for NaN.
template <class Token>
[[nodiscard]] detail::LimitedToken<detail::StandaloneAsio, Token> cancel_after(Scheduler& timers,
                                                                               AnyDuration delay,
                                                                               Token token) {
  return {&timers, detail::checked(delay).value, std::move(token)};
}

}  // namespace standalone_asio
}  // namespace belfry

template <class Token, class... Signatures>
class asio::async_result<belfry::detail::LimitedToken<belfry::detail::StandaloneAsio, Token>,
                         Signatures...>
    : public belfry::detail::LimitedResult<belfry::detail::StandaloneAsio, Token, Signatures...> {};

template <template <class, class> class Associator, class Handler, class E, class Fallback>
struct asio::associator<Associator,
                        belfry::detail::LimitedHandler<belfry::detail::StandaloneAsio, Handler, E>,
                        Fallback>
    : belfry::detail::LimitedAssociator<Associator<Handler, Fallback>> {};
