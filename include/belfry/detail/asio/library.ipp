// The names of the library in BELFRY_ASIO. It is included by api.ipp, once for each library.

#include <belfry/detail/asio/library.hpp>
#include <belfry/time.hpp>
#include <type_traits>
#include <utility>

template <>
struct belfry::detail::AsioLibrary<::BELFRY_ASIO::execution_context> {
  using Context = ::BELFRY_ASIO::execution_context;
  using ErrorCode = BELFRY_ASIO_ERROR_CODE;
  using SystemExecutor = ::BELFRY_ASIO::system_executor;
  using WaitTraits = ::BELFRY_ASIO::wait_traits<Clock>;
  template <class E>
  using WorkGuard = ::BELFRY_ASIO::executor_work_guard<E>;
  template <class E>
  using DefaultToken = typename ::BELFRY_ASIO::default_completion_token<E>::type;
  template <class T, class Fallback>
  using ExecutorOf = typename ::BELFRY_ASIO::associated_executor<T, Fallback>::type;
  template <class Token, class... Signatures>
  using Result = ::BELFRY_ASIO::async_result<Token, Signatures...>;

  // These are the parts of which Asio builds its own timers. They are not its public interface.
  using Queue = ::BELFRY_ASIO::detail::scheduler;
  using Reactor = ::BELFRY_ASIO::detail::reactor;
  using Poller = ::BELFRY_ASIO::detail::timer_scheduler;  // the reactor, or else io_uring
  using Operation = ::BELFRY_ASIO::detail::scheduler_operation;
  using Wait = ::BELFRY_ASIO::detail::wait_op;
  template <class Handler, class E>
  using WaitOf = ::BELFRY_ASIO::detail::wait_handler<Handler, E>;
  template <class T>
  using List = ::BELFRY_ASIO::detail::op_queue<T>;
  template <class Traits>
  using TimerService = ::BELFRY_ASIO::detail::deadline_timer_service<
      ::BELFRY_ASIO::detail::chrono_time_traits<Clock, Traits>>;

  static constexpr auto operation_aborted = ::BELFRY_ASIO::error::operation_aborted;
  static constexpr auto try_again = ::BELFRY_ASIO::error::try_again;
  template <class E>
  static constexpr bool can_query_context =
      ::BELFRY_ASIO::can_query<const E&, ::BELFRY_ASIO::execution::context_t>::value;
  template <class E>
  static constexpr bool can_drop_work =
      ::BELFRY_ASIO::can_prefer<const E&,
                                ::BELFRY_ASIO::execution::outstanding_work_t::untracked_t>::value;

  template <class Service>
  static Service& service(Context& context) {
    return ::BELFRY_ASIO::use_service<Service>(context);
  }
  /// Whether another thread may post to the queue. Asio 1.33 moved the hint to a configuration.
  static bool has_locking(Queue& queue) {
#if BELFRY_ASIO_VERSION >= 103300
    return ::BELFRY_ASIO::config(queue.context()).get("scheduler", "locking", true);
#else
    return BELFRY_ASIO_HINT_IS_LOCKING(SCHEDULER, queue.concurrency_hint());
#endif
  }
  static void throw_if_error(const ErrorCode& error, const char* call) {
    ::BELFRY_ASIO::detail::throw_error(error, call);
  }
  static Context& query_context(const auto& executor) {
    return ::BELFRY_ASIO::query(executor, ::BELFRY_ASIO::execution::context);
  }
  static auto without_work(const auto& executor) {
    return ::BELFRY_ASIO::prefer(executor, ::BELFRY_ASIO::execution::outstanding_work_t::untracked);
  }
  static void post(const auto& executor, auto function) {
    ::BELFRY_ASIO::post(executor, std::move(function));
  }
  static void dispatch(const auto& executor, auto function) {
    ::BELFRY_ASIO::dispatch(executor, std::move(function));
  }
  /// It gives a reference where Asio does, since an any_io_executor is slow to copy.
  static decltype(auto) executor_of(const auto& handler, const auto&... fallback) {
    return ::BELFRY_ASIO::get_associated_executor(handler, fallback...);
  }
  template <class Token, class... Signatures, class Initiation, class... Args>
  static auto initiate(Initiation initiation, std::type_identity_t<Token>& token, Args&&... args)
      -> decltype(::BELFRY_ASIO::async_initiate<Token, Signatures...>(
          std::move(initiation), token, std::forward<Args>(args)...)) {
    return ::BELFRY_ASIO::async_initiate<Token, Signatures...>(std::move(initiation), token,
                                                               std::forward<Args>(args)...);
  }

#if BELFRY_ASIO_VERSION >= 101900
  static constexpr bool has_slots = true;
  using Cancellation = ::BELFRY_ASIO::cancellation_type;
  using Signal = ::BELFRY_ASIO::cancellation_signal;
  using Slot = ::BELFRY_ASIO::cancellation_slot;
  static auto slot_of(const auto& handler) {
    return ::BELFRY_ASIO::get_associated_cancellation_slot(handler);
  }
#else
  static constexpr bool has_slots = false;
#endif
};
