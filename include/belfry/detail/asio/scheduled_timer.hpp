#pragma once

#include <belfry/detail/asio/scheduler_choice.hpp>
#include <belfry/detail/asio/wait_list.hpp>
#include <belfry/time.hpp>
#include <belfry/virtual_timers.hpp>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <thread>
#include <utility>

namespace belfry::detail {

/// The state of an AsioTimer whose context has a scheduler. Its destructor does not need the
/// context.
template <class Asio>
class ScheduledTimer {
 public:
  explicit ScheduledTimer(const ChosenScheduler<Asio>& scheduler) noexcept
      : scheduler_(scheduler) {}
  ScheduledTimer(ScheduledTimer&& other) noexcept
      : scheduler_(other.scheduler_),
        waits_(std::move(other.waits_)),
        expiry_(std::exchange(other.expiry_, {})),
        overdue_waits_(std::exchange(other.overdue_waits_, 0)) {}
  ScheduledTimer& operator=(ScheduledTimer&&) = delete;
  ~ScheduledTimer() {
    if (waits_) waits_->close();
  }

  [[nodiscard]] TimePoint now() const noexcept { return scheduler_.link.now(); }
  [[nodiscard]] TimePoint expiry() const noexcept { return expiry_; }

  std::size_t cancel() noexcept { return waits_ ? waits_->cancel(WaitList<Asio>::all) : 0; }
  std::size_t cancel_one() noexcept { return waits_ ? waits_->cancel(1) : 0; }
  std::size_t expires_at(TimePoint expiry) noexcept {
    if (expiry != expiry_) overdue_waits_ = 0;
    expiry_ = expiry;
    return waits_ ? waits_->cancel_for_new_deadline() : 0;
  }
  std::size_t expires_after(Duration delay) noexcept {
    overdue_waits_ = 0;             // a delay of zero is a way to yield, however often it is used
    const TimePoint start = now();  // it is positive, so the sum can overflow only upwards
    return expires_at(delay > TimePoint::max() - start ? TimePoint::max() : start + delay);
  }

  void wait(typename Asio::ErrorCode& error) const {
    if (scheduler_.link.is_virtual()) {
      throw std::logic_error("belfry: AsioTimer::wait cannot block on virtual time");
    }
    while (now() < expiry_) std::this_thread::sleep_until(expiry_);
    error = {};
  }

  /// Asio's examples wait again unless `expiry() <= clock_type::now()`. On virtual time the real
  /// clock never gets there, and poll() would spin for ever.
  void refuse_endless_waiting() {
    if (!scheduler_.link.is_virtual() || expiry_ > now()) return;
    if (++overdue_waits_ < VirtualTimers::max_rounds) return;
    overdue_waits_ = 0;
    throw std::logic_error(
        "belfry: an AsioTimer on virtual time was waited on 100,000 times for one expiry that has "
        "passed. The program probably compares expiry() with the real clock: use the timer's "
        "now()");
  }

  template <class Handler, class IoExecutor>
  void start_wait(Handler& handler, const IoExecutor& executor) {
    if (!waits_) {
      waits_ = WaitList<Asio>::open(scheduler_.context, scheduler_.link, WaitListUse::many_waits);
    }
    waits_->start_wait(handler, executor, expiry_);
  }

 private:
  const ChosenScheduler<Asio>& scheduler_;
  std::shared_ptr<WaitList<Asio>> waits_;  // made by the first wait
  TimePoint expiry_;
  std::size_t overdue_waits_ = 0;
};

}  // namespace belfry::detail
