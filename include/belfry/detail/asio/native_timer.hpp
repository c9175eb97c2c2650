#pragma once

#include <belfry/time.hpp>
#include <cstddef>

namespace belfry::detail {

/// The state of an AsioTimer whose context has no scheduler. It is that of a steady_timer, and each
/// call goes to the service that steady_timer calls. A steady_timer itself would not do here: it
/// would look its service up a second time, and the `everywhere` headers replace it.
template <class Asio, class WaitTraits>
class NativeTimer {
 public:
  using Service = typename Asio::template TimerService<WaitTraits>;
  using ErrorCode = typename Asio::ErrorCode;

  explicit NativeTimer(Service& service) : service_(service) { service_.construct(state_); }
  NativeTimer(NativeTimer&& other) noexcept : service_(other.service_) {
    service_.move_construct(state_, other.state_);
  }
  NativeTimer& operator=(NativeTimer&&) = delete;
  ~NativeTimer() { service_.destroy(state_); }

  [[nodiscard]] TimePoint now() const noexcept { return Clock::now(); }
  [[nodiscard]] TimePoint expiry() const noexcept { return service_.expiry(state_); }

  // The service never reports an error from these four.

  std::size_t cancel() {
    ErrorCode none;
    return service_.cancel(state_, none);
  }
  std::size_t cancel_one() {
    ErrorCode none;
    return service_.cancel_one(state_, none);
  }
  std::size_t expires_at(TimePoint expiry) {
    ErrorCode none;
    return service_.expires_at(state_, expiry, none);
  }
  std::size_t expires_after(Duration delay) {
    ErrorCode none;
    return service_.expires_after(state_, delay, none);
  }

  void wait(ErrorCode& error) { service_.wait(state_, error); }

  template <class Handler, class IoExecutor>
  void start_wait(Handler& handler, const IoExecutor& executor) {
    service_.async_wait(state_, handler, executor);
  }

 private:
  Service& service_;
  typename Service::implementation_type state_;
};

}  // namespace belfry::detail
