#pragma once

// Belfry for Boost.Asio. It is header-only: the library itself does not depend on Boost.

#include <belfry/detail/asio/cancel_after.hpp>
#include <belfry/detail/asio/executor.hpp>
#include <belfry/detail/asio/sleep.hpp>
#include <belfry/detail/asio/timer.hpp>
#include <belfry/executor.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>
#include <type_traits>
#include <utility>

// After <utility>, which Boost 1.74 needs and does not include.
#include <boost/asio/any_io_executor.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/detail/op_queue.hpp>
#include <boost/asio/detail/reactor.hpp>
#include <boost/asio/detail/scheduler.hpp>
#include <boost/asio/detail/timer_scheduler.hpp>
#include <boost/asio/detail/wait_handler.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/system_executor.hpp>
#include <boost/asio/wait_traits.hpp>
#include <boost/version.hpp>
#if BOOST_VERSION >= 107700
#include <boost/asio/associated_cancellation_slot.hpp>
#include <boost/asio/associator.hpp>
#include <boost/asio/cancellation_signal.hpp>
#endif

namespace belfry {

namespace detail {

struct BoostAsio {
  using Context = ::boost::asio::execution_context;
  using ErrorCode = ::boost::system::error_code;
  using SystemExecutor = ::boost::asio::system_executor;
  using WaitTraits = ::boost::asio::wait_traits<Clock>;
  template <class E>
  using WorkGuard = ::boost::asio::executor_work_guard<E>;
  template <class E>
  using DefaultToken = typename ::boost::asio::default_completion_token<E>::type;
  template <class T, class Fallback>
  using ExecutorOf = typename ::boost::asio::associated_executor<T, Fallback>::type;
  template <class Token, class... Signatures>
  using Result = ::boost::asio::async_result<Token, Signatures...>;

  // These are the parts of which Asio builds its own timers. They are not its public interface.
  using Queue = ::boost::asio::detail::scheduler;
  using Reactor = ::boost::asio::detail::reactor;
  using Poller = ::boost::asio::detail::timer_scheduler;  // the reactor, or else io_uring
  using Operation = ::boost::asio::detail::scheduler_operation;
  using Wait = ::boost::asio::detail::wait_op;
  template <class Handler, class E>
  using WaitOf = ::boost::asio::detail::wait_handler<Handler, E>;
  template <class T>
  using List = ::boost::asio::detail::op_queue<T>;

  static constexpr auto operation_aborted = ::boost::asio::error::operation_aborted;
  static constexpr auto try_again = ::boost::asio::error::try_again;
  template <class E>
  static constexpr bool can_query_context =
      ::boost::asio::can_query<const E&, ::boost::asio::execution::context_t>::value;
  template <class E>
  static constexpr bool can_drop_work =
      ::boost::asio::can_prefer<const E&,
                                ::boost::asio::execution::outstanding_work_t::untracked_t>::value;

  template <class Service>
  static Service& service(Context& context) {
    return ::boost::asio::use_service<Service>(context);
  }
  static Context& query_context(const auto& executor) {
    return ::boost::asio::query(executor, ::boost::asio::execution::context);
  }
  static auto without_work(const auto& executor) {
    return ::boost::asio::prefer(executor, ::boost::asio::execution::outstanding_work_t::untracked);
  }
  static void post(const auto& executor, auto function) {
    ::boost::asio::post(executor, std::move(function));
  }
  static void dispatch(const auto& executor, auto function) {
    ::boost::asio::dispatch(executor, std::move(function));
  }
  static auto executor_of(const auto& handler, const auto&... fallback) {
    return ::boost::asio::get_associated_executor(handler, fallback...);
  }
  template <class Token, class... Signatures, class Initiation, class... Args>
  static auto initiate(Initiation initiation, std::type_identity_t<Token>& token, Args&&... args)
      -> decltype(::boost::asio::async_initiate<Token, Signatures...>(
          std::move(initiation), token, std::forward<Args>(args)...)) {
    return ::boost::asio::async_initiate<Token, Signatures...>(std::move(initiation), token,
                                                               std::forward<Args>(args)...);
  }

#if BOOST_VERSION >= 107700
  static constexpr bool has_slots = true;
  using Cancellation = ::boost::asio::cancellation_type;
  using Signal = ::boost::asio::cancellation_signal;
  using Slot = ::boost::asio::cancellation_slot;
  static auto slot_of(const auto& handler) {
    return ::boost::asio::get_associated_cancellation_slot(handler);
  }
#else
  static constexpr bool has_slots = false;
#endif
};

}  // namespace detail

// The namespace keeps these apart from their twins for the other Asio, in a program that has both.
inline namespace boost_asio {

/// Asio's steady_timer on Belfry, with the same constructors, members and behaviour.
///
/// It runs on its context's scheduler, and `expires_after` counts from that scheduler's now().
/// The context and the scheduler may be destroyed in either order. When the scheduler stops, waits
/// complete with operation_aborted. On VirtualTimers, the blocking `wait` throws std::logic_error.
using AsioTimer = detail::BasicAsioTimer<detail::BoostAsio, ::boost::asio::any_io_executor>;

/// Chooses the scheduler of a context's AsioTimers, which is otherwise shared(). Throws
/// std::logic_error once the first of them has been made.
inline void use_scheduler(::boost::asio::execution_context& context, Scheduler& timers) {
  detail::TimerSource<detail::BoostAsio>::choose(context, timers);
}

/// For Schedule::via: posts each run to a strand, an io_context's executor or a pool. It holds no
/// work, so a pending timer does not keep run() from returning. The context's shutdown cancels each
/// timer that runs on it, and later adds give an empty id.
template <class AsioExecutor>
[[nodiscard]] Executor asio_executor(const AsioExecutor& executor) {
  return detail::make_asio_executor<detail::BoostAsio>(executor);
}

/// An Asio operation with the signature void(error_code), which completes `delay` after it starts.
///
/// The handler must have an executor. It is called once, there, never inside this call, and counts
/// as work until then. It gets operation_aborted through its cancellation slot (from Boost 1.77) or
/// when the scheduler stops, and try_again at the limit on timers. If its context is destroyed
/// first, it is destroyed uncalled. Throws std::invalid_argument for NaN.
template <class Token>
auto async_sleep(Scheduler& timers, AnyDuration delay, Token&& token) {
  return ::boost::asio::async_initiate<Token, void(::boost::system::error_code)>(
      detail::StartSleep<detail::BoostAsio>(timers, delay), token);
}

#if BOOST_VERSION >= 107700
/// Adapts a completion token. If the operation has not completed `delay` after it starts, it gets a
/// terminal cancellation on its handler's executor. That also happens if the scheduler stops first,
/// or is at its limit on timers. The token's own cancellation slot still reaches the operation.
///
/// The timer ends before the handler is called, and posts nothing if the operation was in time. The
/// handler or the operation must have an executor. Throws std::invalid_argument for NaN.
template <class Token>
[[nodiscard]] detail::LimitedToken<detail::BoostAsio, Token> cancel_after(Scheduler& timers,
                                                                          AnyDuration delay,
                                                                          Token token) {
  return {&timers, detail::checked(delay).value, std::move(token)};
}
#endif

}  // namespace boost_asio
}  // namespace belfry

#if BOOST_VERSION >= 107700
template <class Token, class... Signatures>
class boost::asio::async_result<belfry::detail::LimitedToken<belfry::detail::BoostAsio, Token>,
                                Signatures...>
    : public belfry::detail::LimitedResult<belfry::detail::BoostAsio, Token, Signatures...> {};

template <template <class, class> class Associator, class Handler, class E, class Fallback>
struct boost::asio::associator<
    Associator, belfry::detail::LimitedHandler<belfry::detail::BoostAsio, Handler, E>, Fallback>
    : belfry::detail::LimitedAssociator<Associator<Handler, Fallback>> {};
#endif
