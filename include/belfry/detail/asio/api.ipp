// What <belfry/asio.hpp> and <belfry/boost_asio.hpp> declare. Each includes its library's headers,
// and then this file, with these macros:
//
//   BELFRY_ASIO                   the library's namespace
//   BELFRY_ASIO_VERSION           its version, as Asio numbers them
//   BELFRY_ASIO_ERROR_CODE        its error_code
//   BELFRY_ASIO_HINT_IS_LOCKING   its macro that reads a concurrency hint
//   BELFRY_ASIO_NAMESPACE         an inline namespace, so that one program can have both

#include <belfry/detail/asio/cancel_after.hpp>
#include <belfry/detail/asio/executor.hpp>
#include <belfry/detail/asio/library.ipp>
#include <belfry/detail/asio/scheduler_choice.hpp>
#include <belfry/detail/asio/sleep.hpp>
#include <belfry/detail/asio/timer.hpp>
#include <belfry/executor.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>
#include <belfry/timer_service.hpp>
#include <utility>

#define BELFRY_ASIO_LIBRARY ::belfry::detail::AsioLibrary<::BELFRY_ASIO::execution_context>

// A function that does not have the library in its signature has it as a template parameter, so
// that its symbol differs from that for another version of Asio.
namespace belfry::inline BELFRY_ASIO_NAMESPACE {

/// A steady_timer that use_scheduler can move to Belfry. It has the same constructors and members,
/// and `now()`. Without use_scheduler it is Asio's own timer, in behaviour and in cost.
///
/// On a scheduler, `expires_after` counts from that scheduler's now(). The context and the
/// scheduler may be destroyed in either order. When the scheduler stops, waits complete with
/// operation_aborted. On VirtualTimers, the blocking `wait` throws std::logic_error.
using AsioTimer = detail::BasicAsioTimer<BELFRY_ASIO_LIBRARY, ::BELFRY_ASIO::any_io_executor>;

/// Moves a context's AsioTimers to a scheduler, for virtual time or to share wake-ups. Throws
/// std::logic_error once the first of them has been made, and for a TimerService if the context's
/// locking is off.
inline void use_scheduler(::BELFRY_ASIO::execution_context& context, Scheduler& timers) {
  using Asio = BELFRY_ASIO_LIBRARY;
  Asio::service<detail::SchedulerChoice<Asio>>(context).choose(timers);
}

/// For Schedule::via: posts each run to a strand, an io_context's executor or a pool. It holds no
/// work, so a pending timer does not keep run() from returning. The context's shutdown cancels each
/// timer that runs on it, and later adds give an empty id.
///
/// If the context's locking is off, it throws std::logic_error unless use_scheduler was called
/// first, and an add on a TimerService throws the same.
template <class AsioExecutor, class Asio = BELFRY_ASIO_LIBRARY>
[[nodiscard]] Executor asio_executor(const AsioExecutor& executor) {
  return detail::make_asio_executor<Asio>(executor);
}

/// An Asio operation with the signature void(error_code), which completes `delay` after it starts.
///
/// The handler must have an executor. It is called once, there, never inside this call, and counts
/// as work until then. It gets operation_aborted through its cancellation slot or when the
/// scheduler stops, and try_again at the limit on timers. If its context is destroyed first, it is
/// destroyed uncalled. Throws std::invalid_argument for NaN, and std::logic_error for a
/// TimerService if the context's locking is off.
template <class Token, class Asio = BELFRY_ASIO_LIBRARY>
auto async_sleep(Scheduler& timers, AnyDuration delay, Token&& token) {
  return ::BELFRY_ASIO::async_initiate<Token, void(BELFRY_ASIO_ERROR_CODE)>(
      detail::StartSleep<Asio>(timers, delay), token);
}

#if BELFRY_ASIO_VERSION >= 101900
/// Adapts a completion token. If the operation has not completed `delay` after it starts, it gets a
/// terminal cancellation on its handler's executor. That also happens if the scheduler stops first,
/// or is at its limit on timers. The token's own cancellation slot still reaches the operation.
///
/// The timer ends before the handler is called, and posts nothing if the operation was in time. The
/// handler or the operation must have an executor. It throws what async_sleep does.
template <class Token>
[[nodiscard]] detail::LimitedToken<BELFRY_ASIO_LIBRARY, Token> cancel_after(Scheduler& timers,
                                                                            AnyDuration delay,
                                                                            Token token) {
  return {&timers, detail::checked(delay).value, std::move(token)};
}
#else
template <class Token>
void cancel_after(Scheduler& /*timers*/, AnyDuration /*delay*/, Token /*token*/) {
  static_assert(sizeof(Token) == 0, "belfry: cancel_after needs Boost 1.77 or later");
}
#endif

}  // namespace belfry::inline BELFRY_ASIO_NAMESPACE

#if BELFRY_ASIO_VERSION >= 101900
template <class Token, class... Signatures>
class BELFRY_ASIO::async_result<belfry::detail::LimitedToken<BELFRY_ASIO_LIBRARY, Token>,
                                Signatures...>
    : public belfry::detail::LimitedResult<BELFRY_ASIO_LIBRARY, Token, Signatures...> {};

template <template <class, class> class Associator, class Handler, class E, class Fallback>
struct BELFRY_ASIO::associator<
    Associator, belfry::detail::LimitedHandler<BELFRY_ASIO_LIBRARY, Handler, E>, Fallback>
    : belfry::detail::LimitedAssociator<Associator<Handler, Fallback>> {};
#endif

#undef BELFRY_ASIO_LIBRARY
#undef BELFRY_ASIO_NAMESPACE
#undef BELFRY_ASIO_HINT_IS_LOCKING
#undef BELFRY_ASIO_ERROR_CODE
#undef BELFRY_ASIO_VERSION
#undef BELFRY_ASIO
