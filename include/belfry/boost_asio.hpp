#pragma once

// Belfry for Boost.Asio. It is header-only: the library itself does not depend on Boost.

#include <belfry/detail/asio_executor.hpp>
#include <belfry/detail/asio_sleep.hpp>
#include <belfry/executor.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>
#include <utility>

// After <utility>, which Boost 1.74 needs and does not include.
#include <boost/asio/associated_allocator.hpp>
#include <boost/asio/associated_executor.hpp>
#include <boost/asio/async_result.hpp>
#include <boost/asio/error.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/execution_context.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/version.hpp>
#if BOOST_VERSION >= 107700
#include <boost/asio/associated_cancellation_slot.hpp>
#endif

namespace belfry {

namespace detail {

struct BoostAsio {
  using Context = ::boost::asio::execution_context;
  using ErrorCode = ::boost::system::error_code;
  template <class E>
  using WorkGuard = ::boost::asio::executor_work_guard<E>;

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
  static auto executor_of(const auto& handler) {
    return ::boost::asio::get_associated_executor(handler);
  }
  static auto allocator_of(const auto& handler) {
    return ::boost::asio::get_associated_allocator(handler);
  }
#if BOOST_VERSION >= 107700
  static void on_cancel(const auto& handler, auto cancel) {
    auto slot = ::boost::asio::get_associated_cancellation_slot(handler);
    if (slot.is_connected()) slot.assign(std::move(cancel));
  }
#else  // no cancellation slots yet
  static void on_cancel(const auto& /*handler*/, const auto& /*cancel*/) {}
#endif
};

}  // namespace detail

// The namespace keeps these apart from their twins for the other Asio, in a program that has both.
inline namespace boost_asio {

/// For Schedule::via: posts each run to a strand, an io_context's executor or a pool. It holds no
/// work, so a pending timer does not keep run() from returning. Once the context is destroyed, runs
/// are dropped.
template <class AsioExecutor>
[[nodiscard]] Executor asio_executor(const AsioExecutor& executor) {
  return detail::make_asio_executor<detail::BoostAsio>(executor);
}

/// An Asio operation with the signature void(error_code), which completes `delay` after it starts.
///
/// The handler is called once, on its executor, never inside this call, and counts as work until
/// then. It gets operation_aborted through its cancellation slot (from Boost 1.77) or when the
/// scheduler stops, and try_again at the limit on timers. If its context is destroyed first, it is
/// destroyed uncalled. Throws std::invalid_argument for NaN.
template <class Token>
auto async_sleep(Scheduler& timers, AnyDuration delay, Token&& token) {
  return ::boost::asio::async_initiate<Token, void(::boost::system::error_code)>(
      detail::StartSleep<detail::BoostAsio>(timers, delay), token);
}

}  // namespace boost_asio
}  // namespace belfry
