#pragma once

#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/timer_source.hpp>
#include <belfry/detail/asio/wait_list.hpp>
#include <belfry/time.hpp>
#include <concepts>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <thread>
#include <type_traits>
#include <utility>

namespace belfry::detail {

/// The class behind AsioTimer. Each public member does what that of Asio's basic_waitable_timer
/// does. As there, one thread at a time may use a given timer.
template <class Asio, class IoExecutor>
class BasicAsioTimer {
  using ErrorCode = typename Asio::ErrorCode;

 public:
  using executor_type = IoExecutor;
  using clock_type = Clock;
  using duration = Clock::duration;
  using time_point = Clock::time_point;
  using traits_type = typename Asio::WaitTraits;

  template <class Other>
  struct rebind_executor {  // NOLINT(readability-identifier-naming): Asio's name
    using other = BasicAsioTimer<Asio, Other>;
  };

  explicit BasicAsioTimer(const executor_type& executor)
      : executor_(executor), source_(&TimerSource<Asio>::of(context_of<Asio>(executor))) {}
  BasicAsioTimer(const executor_type& executor, const time_point& expiry)
      : BasicAsioTimer(executor) {
    expires_at(expiry);
  }
  BasicAsioTimer(const executor_type& executor, const duration& delay) : BasicAsioTimer(executor) {
    expires_after(delay);
  }

  template <std::derived_from<typename Asio::Context> Context>
  explicit BasicAsioTimer(Context& context)
      : BasicAsioTimer(executor_type(context.get_executor())) {}
  template <std::derived_from<typename Asio::Context> Context>
  BasicAsioTimer(Context& context, const time_point& expiry)
      : BasicAsioTimer(executor_type(context.get_executor()), expiry) {}
  template <std::derived_from<typename Asio::Context> Context>
  BasicAsioTimer(Context& context, const duration& delay)
      : BasicAsioTimer(executor_type(context.get_executor()), delay) {}

  /// The waits move with the timer. What is left is as if newly made from its executor.
  // NOLINTNEXTLINE(performance-move-constructor-init): `other` keeps its executor
  BasicAsioTimer(BasicAsioTimer&& other) noexcept : executor_(other.get_executor()) { take(other); }
  template <std::convertible_to<IoExecutor> Other>
  BasicAsioTimer(BasicAsioTimer<Asio, Other>&& other) : executor_(other.get_executor()) {
    take(other);
  }

  BasicAsioTimer& operator=(BasicAsioTimer&& other) noexcept {
    if (this == &other) return *this;
    close();
    executor_ = other.get_executor();
    take(other);
    return *this;
  }
  template <std::convertible_to<IoExecutor> Other>
  BasicAsioTimer& operator=(BasicAsioTimer<Asio, Other>&& other) {
    *this = BasicAsioTimer(std::move(other));
    return *this;
  }

  /// Aborts the pending waits. It never waits for a handler.
  ~BasicAsioTimer() { close(); }

  [[nodiscard]] const executor_type& get_executor() const noexcept { return executor_; }
  [[nodiscard]] time_point expiry() const noexcept { return expiry_; }

  // Each of these four gives the number of waits that it aborted.

  std::size_t cancel() { return waits_ ? waits_->cancel(WaitList<Asio>::all) : 0; }
  std::size_t cancel_one() { return waits_ ? waits_->cancel(1) : 0; }
  std::size_t expires_at(const time_point& expiry) { return set_expiry(expiry, now()); }
  std::size_t expires_after(const duration& delay) {
    const time_point start = now();  // it is positive, so the sum can overflow only upwards
    return set_expiry(delay > time_point::max() - start ? time_point::max() : start + delay, start);
  }

  /// Blocks until the expiry. Throws std::logic_error on VirtualTimers, whose time would not pass.
  void wait() {
    if (source_->scheduler().is_virtual()) {
      throw std::logic_error("belfry: AsioTimer::wait cannot block on virtual time");
    }
    while (now() < expiry_) std::this_thread::sleep_until(expiry_);
  }
  void wait(ErrorCode& error) {
    wait();
    error = {};
  }

  /// Also completes with operation_aborted when the scheduler stops, and with try_again at its
  /// limit on timers.
  template <class Token = typename Asio::template DefaultToken<IoExecutor>>
  auto async_wait(Token&& token = typename Asio::template DefaultToken<IoExecutor>()) {
    return Asio::template initiate<Token, void(ErrorCode)>(StartWait(*this), token);
  }

 private:
  template <class, class>
  friend class BasicAsioTimer;

  class StartWait {
   public:
    using executor_type = IoExecutor;

    explicit StartWait(BasicAsioTimer& timer) noexcept : timer_(&timer) {}
    [[nodiscard]] const executor_type& get_executor() const noexcept { return timer_->executor_; }

    template <class Handler>
    void operator()(Handler handler) const {
      timer_->waits().start_wait(handler, timer_->executor_, timer_->expiry_, timer_->passed_);
    }

   private:
    BasicAsioTimer* timer_;
  };

  [[nodiscard]] time_point now() const noexcept { return source_->scheduler().now(); }

  std::size_t set_expiry(time_point expiry, time_point present) noexcept {
    expiry_ = expiry;
    passed_ = expiry <= present;
    return waits_ ? waits_->cancel_for_new_deadline() : 0;
  }

  WaitList<Asio>& waits() {
    if (!waits_ || waits_->met_the_limit()) {
      close();
      waits_ = source_->open_list();
    }
    return *waits_;
  }

  void close() noexcept {
    if (const auto waits = std::move(waits_)) waits->close();
  }

  template <class Other>
  void take(BasicAsioTimer<Asio, Other>& other) noexcept {
    source_ = other.source_;
    waits_ = std::move(other.waits_);
    expiry_ = std::exchange(other.expiry_, {});
    passed_ = std::exchange(other.passed_, true);
  }

  executor_type executor_;
  const TimerSource<Asio>* source_ = nullptr;
  std::shared_ptr<WaitList<Asio>> waits_;  // made by the first wait
  time_point expiry_;
  bool passed_ = true;  // whether the expiry was already past when it was set
};

}  // namespace belfry::detail
