#pragma once

#include <belfry/detail/asio/timer.hpp>
#include <belfry/time.hpp>
#include <cstddef>

namespace belfry::detail {

/// The body of the basic_waitable_timer that the `everywhere` headers put in place of Asio's. It is
/// an AsioTimer with the members that Asio has deprecated, since a library may still call them.
template <template <class, class, class> class Waitable, class Asio, class WaitTraits,
          class IoExecutor>
class WaitableTimer : public BasicAsioTimer<Asio, IoExecutor, WaitTraits> {
  using Base = BasicAsioTimer<Asio, IoExecutor, WaitTraits>;
  using ErrorCode = typename Asio::ErrorCode;

 public:
  template <class Other>
  struct rebind_executor {  // NOLINT(readability-identifier-naming): Asio's name
    using other = Waitable<Clock, WaitTraits, Other>;
  };

  using Base::Base;
  using Base::cancel;
  using Base::cancel_one;
  using Base::expires_at;

  std::size_t cancel(ErrorCode& error) {
    error = {};
    return cancel();
  }
  std::size_t cancel_one(ErrorCode& error) {
    error = {};
    return cancel_one();
  }
  [[nodiscard]] TimePoint expires_at() const noexcept { return this->expiry(); }
  std::size_t expires_at(const TimePoint& expiry, ErrorCode& error) {
    error = {};
    return expires_at(expiry);
  }
  [[nodiscard]] Duration expires_from_now() const noexcept {
    const TimePoint present = this->now();  // it is positive, so this can overflow only downwards
    return this->expiry() < TimePoint::min() + present.time_since_epoch()
               ? Duration::min()
               : this->expiry() - present;
  }
  std::size_t expires_from_now(const Duration& delay) { return this->expires_after(delay); }
  std::size_t expires_from_now(const Duration& delay, ErrorCode& error) {
    error = {};
    return this->expires_after(delay);
  }
};

}  // namespace belfry::detail
