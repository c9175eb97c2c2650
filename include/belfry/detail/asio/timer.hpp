#pragma once

#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/scheduled_timer.hpp>
#include <belfry/detail/asio/timer_backend.hpp>
#include <belfry/time.hpp>
#include <concepts>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>
#include <variant>

namespace belfry::detail {

/// The class behind AsioTimer. Each public member but `now` does what that of Asio's
/// basic_waitable_timer does. As there, one thread at a time may use a given timer.
template <class Asio, class IoExecutor, class WaitTraits = typename Asio::WaitTraits>
class BasicAsioTimer {
  using Backend = TimerBackend<Asio, WaitTraits>;
  using ErrorCode = typename Asio::ErrorCode;

  /// Calls `use` with whichever kind of state the timer has.
  template <class State, class Use>
  static decltype(auto) with(State& state, const Use& use) {
    if (auto* const native = std::get_if<0>(&state)) return use(*native);
    return use(std::get<1>(state));
  }

 public:
  using executor_type = IoExecutor;
  using clock_type = Clock;
  using duration = Clock::duration;
  using time_point = Clock::time_point;
  using traits_type = WaitTraits;

  template <class Other>
  struct rebind_executor {  // NOLINT(readability-identifier-naming): Asio's name
    using other = BasicAsioTimer<Asio, Other, WaitTraits>;
  };

  explicit BasicAsioTimer(const executor_type& executor)
      : executor_(executor), state_(Backend::make_state(context_of<Asio>(executor))) {}
  BasicAsioTimer(const executor_type& executor, const time_point& expiry)
      : BasicAsioTimer(executor) {
    expires_at(expiry);
  }
  BasicAsioTimer(const executor_type& executor, const duration& delay) : BasicAsioTimer(executor) {
    expires_after(delay);
  }

  template <std::derived_from<typename Asio::Context> Context>
  explicit BasicAsioTimer(Context& context)
      : executor_(context.get_executor()), state_(Backend::make_state(context)) {}
  template <std::derived_from<typename Asio::Context> Context>
  BasicAsioTimer(Context& context, const time_point& expiry) : BasicAsioTimer(context) {
    expires_at(expiry);
  }
  template <std::derived_from<typename Asio::Context> Context>
  BasicAsioTimer(Context& context, const duration& delay) : BasicAsioTimer(context) {
    expires_after(delay);
  }

  /// The waits move with the timer. What is left is as if newly made from its executor.
  BasicAsioTimer(BasicAsioTimer&& other) noexcept
      // NOLINTNEXTLINE(performance-move-constructor-init): `other` keeps its executor
      : executor_(other.get_executor()), state_(std::move(other.state_)) {}
  template <std::convertible_to<IoExecutor> Other>
  BasicAsioTimer(BasicAsioTimer<Asio, Other, WaitTraits>&& other)
      : executor_(other.get_executor()), state_(std::move(other.state_)) {}

  BasicAsioTimer& operator=(BasicAsioTimer&& other) noexcept {
    if (this == &other) return *this;
    with(other.state_,
         [this]<class Kind>(Kind& state) { state_.template emplace<Kind>(std::move(state)); });
    // An executor need not be assignable.
    std::destroy_at(std::addressof(executor_));
    std::construct_at(std::addressof(executor_), other.get_executor());
    return *this;
  }
  template <std::convertible_to<IoExecutor> Other>
  BasicAsioTimer& operator=(BasicAsioTimer<Asio, Other, WaitTraits>&& other) {
    *this = BasicAsioTimer(std::move(other));
    return *this;
  }

  /// Aborts the pending waits. It never waits for a handler.
  ~BasicAsioTimer() = default;

  [[nodiscard]] const executor_type& get_executor() const noexcept { return executor_; }
  [[nodiscard]] time_point expiry() const noexcept {
    return with(state_, [](const auto& state) { return state.expiry(); });
  }
  /// The time that this timer goes by: its scheduler's, or else the steady clock's.
  [[nodiscard]] time_point now() const noexcept {
    return with(state_, [](const auto& state) { return state.now(); });
  }

  // Each of these four gives the number of waits that it aborted.

  std::size_t cancel() {
    return with(state_, [](auto& state) { return state.cancel(); });
  }
  std::size_t cancel_one() {
    return with(state_, [](auto& state) { return state.cancel_one(); });
  }
  std::size_t expires_at(const time_point& expiry) {
    return with(state_, [&](auto& state) { return state.expires_at(expiry); });
  }
  std::size_t expires_after(const duration& delay) {
    return with(state_, [&](auto& state) { return state.expires_after(delay); });
  }

  /// Blocks until the expiry. Throws std::logic_error on VirtualTimers, whose time would not pass.
  void wait() {
    ErrorCode error;
    wait(error);
    Asio::throw_if_error(error, "wait");
  }
  void wait(ErrorCode& error) {
    with(state_, [&](auto& state) { state.wait(error); });
  }

  /// On a scheduler, it also completes with operation_aborted when that stops, and with try_again
  /// at its limit on timers. On VirtualTimers, it throws std::logic_error if it is called 100,000
  /// times in a row for one expiry that has passed.
  template <class Token = typename Asio::template DefaultToken<IoExecutor>>
  auto async_wait(Token&& token = typename Asio::template DefaultToken<IoExecutor>()) {
    // This is not left to the initiation, whose exceptions a coroutine cannot catch.
    if (auto* const scheduled = std::get_if<1>(&state_)) scheduled->refuse_endless_waiting();
    return Asio::template initiate<Token, void(ErrorCode)>(StartWait(*this), token);
  }

 private:
  template <class, class, class>
  friend class BasicAsioTimer;

  class StartWait {
   public:
    using executor_type = IoExecutor;

    explicit StartWait(BasicAsioTimer& timer) noexcept : timer_(&timer) {}
    [[nodiscard]] const executor_type& get_executor() const noexcept { return timer_->executor_; }

    /// The wait moves from its handler, so one that is not a temporary is copied first.
    template <class Handler>
    void operator()(Handler&& handler) const {
      if constexpr (std::is_same_v<Handler, std::decay_t<Handler>>) {
        with(timer_->state_, [&](auto& state) { state.start_wait(handler, timer_->executor_); });
      } else {
        (*this)(std::decay_t<Handler>(handler));
      }
    }

   private:
    BasicAsioTimer* timer_;
  };

  executor_type executor_;
  typename Backend::State state_;
};

}  // namespace belfry::detail
