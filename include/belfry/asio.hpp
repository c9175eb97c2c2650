#pragma once

// Belfry for standalone Asio. It is header-only: the library itself does not depend on Asio.

#include <asio/associated_allocator.hpp>
#include <asio/associated_cancellation_slot.hpp>
#include <asio/associated_executor.hpp>
#include <asio/async_result.hpp>
#include <asio/error.hpp>
#include <asio/execution.hpp>
#include <asio/execution_context.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <belfry/detail/asio_executor.hpp>
#include <belfry/detail/asio_sleep.hpp>
#include <belfry/executor.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>
#include <utility>

namespace belfry {

namespace detail {

struct StandaloneAsio {
  using Context = ::asio::execution_context;
  using ErrorCode = ::asio::error_code;
  template <class E>
  using WorkGuard = ::asio::executor_work_guard<E>;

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
  static auto executor_of(const auto& handler) { return ::asio::get_associated_executor(handler); }
  static auto allocator_of(const auto& handler) {
    return ::asio::get_associated_allocator(handler);
  }
  static void on_cancel(const auto& handler, auto cancel) {
    auto slot = ::asio::get_associated_cancellation_slot(handler);
    if (slot.is_connected()) slot.assign(std::move(cancel));
  }
};

}  // namespace detail

// The namespace keeps these apart from their twins for the other Asio, in a program that has both.
inline namespace standalone_asio {

/// For Schedule::via: posts each run to a strand, an io_context's executor or a pool. It holds no
/// work, so a pending timer does not keep run() from returning. Once the context is destroyed, runs
/// are dropped.
template <class AsioExecutor>
[[nodiscard]] Executor asio_executor(const AsioExecutor& executor) {
  return detail::make_asio_executor<detail::StandaloneAsio>(executor);
}

/// An Asio operation with the signature void(error_code), which completes `delay` after it starts.
///
/// The handler is called once, on its executor, never inside this call, and counts as work until
/// then. It gets operation_aborted through its cancellation slot or when the scheduler stops, and
/// try_again at the limit on timers. If its context is destroyed first, it is destroyed uncalled.
/// Throws std::invalid_argument for NaN.
template <class Token>
auto async_sleep(Scheduler& timers, AnyDuration delay, Token&& token) {
  return ::asio::async_initiate<Token, void(::asio::error_code)>(
      detail::StartSleep<detail::StandaloneAsio>(timers, delay), token);
}

}  // namespace standalone_asio
}  // namespace belfry
