#pragma once

// A wait is the very operation that Asio makes for steady_timer, and it completes through the same
// queue. So Asio itself decides how a handler is allocated, counted as work, dispatched and
// destroyed, in each of its versions. Belfry decides only when, and with which error.
//
// Four things can end a wait, on different threads: its deadline, a cancel, the scheduler's stop
// and the context's shutdown. The first to take it off its list wins, under that list's own lock.

#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/expiry_target.hpp>
#include <belfry/detail/scheduler_link.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/time.hpp>
#include <cstddef>
#include <limits>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

namespace belfry::detail {

/// An AsioTimer keeps its list until it closes it. A sleep's list closes itself after its one wait.
enum class WaitListUse { many_waits, one_sleep };

/// The waits for one deadline, and the timer that ends them.
template <class Asio>
class WaitList final : public ExpiryTarget<Asio>, public ContextResource {
  using ErrorCode = typename Asio::ErrorCode;
  using Waits = typename Asio::template List<typename Asio::Wait>;

 public:
  static constexpr std::size_t all = std::numeric_limits<std::size_t>::max();

  WaitList(std::shared_ptr<ContextState<Asio>> context, SchedulerLink scheduler,
           WaitListUse use) noexcept
      : ExpiryTarget<Asio>(std::move(context), std::move(scheduler)), use_(use) {}

  static std::shared_ptr<WaitList> open(std::shared_ptr<ContextState<Asio>> context,
                                        SchedulerLink scheduler, WaitListUse use) {
    auto list = std::make_shared<WaitList>(std::move(context), std::move(scheduler), use);
    if (!list->context().resources.add(list)) list->shut_down();
    return list;
  }

  /// Starts a wait for `deadline`, which must also be that of any waits that are pending. If that
  /// time has passed, the wait does not go by way of the timer thread.
  template <class Handler, class IoExecutor>
  void start_wait(Handler& handler, const IoExecutor& executor, TimePoint deadline) {
    start(handler, executor, [&] {
      deadline_ = deadline;
      if (deadline > this->scheduler().now()) {
        return this->move_timer(deadline) || this->add_timer(checked(AnyTime(deadline)));
      }
      this->cancel_timer();
      this->context().expiries->send(this->shared_from_this(), {{}, deadline});
      return true;
    });
  }

  /// Starts the one wait of a sleep.
  template <class Handler, class IoExecutor>
  void start_sleep(Handler& handler, const IoExecutor& executor, When delay) {
    try {
      if (!start(handler, executor, [&] { return this->add_timer(delay); })) close();
    } catch (...) {
      close();
      throw;
    }
  }

  /// Aborts the oldest waits, up to `most`, and gives their number.
  std::size_t cancel(std::size_t most) noexcept {
    const std::lock_guard lock(mutex_);
    const std::size_t count = complete(Asio::operation_aborted, most);
    if (waits_.empty()) this->cancel_timer();
    return count;
  }

  /// As cancel(all), but leaves the timer. A new wait nearly always follows, and to move a timer
  /// costs less than to cancel it and add another. If none follows, the expiry finds no wait.
  std::size_t cancel_for_new_deadline() noexcept {
    const std::lock_guard lock(mutex_);
    return complete(Asio::operation_aborted, all);
  }

  /// Aborts the waits, and leaves the context. The caller holds a reference.
  void close() noexcept {
    cancel(all);
    this->context().resources.remove(*this);
  }

  void shut_down() noexcept override {
    Waits uncalled;  // its destructor destroys them, after the lock is released
    const std::lock_guard lock(mutex_);
    shut_down_ = true;
    uncalled.push(waits_);
    this->cancel_timer();
  }

 private:
  /// What a wait leaves in its handler's cancellation slot. Its address names that wait. As with
  /// Asio's own timers it stays there afterwards, since clearing the slot could race with an emit.
  struct Canceller {
    void operator()(auto type) const noexcept {
      if (type == decltype(type)::none) return;
      if (const auto target = list.lock()) static_cast<WaitList&>(*target).cancel_wait_of(this);
    }

    std::weak_ptr<ExpiryTarget<Asio>> list;
  };

  /// False if the wait is over at once. `arm` is called for the first wait on the list, and gives
  /// false at the limit on timers.
  template <class Handler, class IoExecutor, class Arm>
  bool start(Handler& handler, const IoExecutor& executor, const Arm& arm) {
    Waits fresh;  // if the wait does not start, this destroys it, after the lock is released
    fresh.push(make_wait(handler, executor));
    const std::lock_guard lock(mutex_);
    if (shut_down_) return false;
    const bool armed = !waits_.empty() || arm();
    this->context().queue.work_started();
    waits_.push(fresh);
    // A stop that this does not see finds the timer, and `on_timer_dropped` then finds the wait.
    if (armed && !this->scheduler().stopped()) return true;
    complete(armed ? Asio::operation_aborted : Asio::try_again, all);
    this->cancel_timer();
    return false;
  }

  template <class Handler, class IoExecutor>
  typename Asio::Wait* make_wait(Handler& handler, const IoExecutor& executor) {
    using Wait = typename Asio::template WaitOf<Handler, IoExecutor>;
    Canceller* canceller = nullptr;
    if constexpr (Asio::has_slots) {
      auto slot = Asio::slot_of(handler);
      if (slot.is_connected()) canceller = &slot.assign(Canceller{this->weak_from_this()});
    }
    typename Wait::ptr memory{std::addressof(handler), Wait::ptr::allocate(handler), nullptr};
    Wait* const wait = new (memory.v) Wait(handler, executor);
    memory.v = nullptr;
    if constexpr (Asio::has_slots) wait->cancellation_key_ = canceller;
    return wait;
  }

  /// Under the lock, which keeps the context alive: there are no waits after the shutdown.
  std::size_t complete(const ErrorCode& result, std::size_t most) noexcept {
    typename Asio::template List<typename Asio::Operation> done;
    std::size_t count = 0;
    for (; count < most && !waits_.empty(); ++count) {
      typename Asio::Wait* const wait = waits_.front();
      waits_.pop();
      wait->ec_ = result;
      done.push(wait);
    }
    if (count != 0) this->context().queue.post_deferred_completions(done);
    return count;
  }

  void cancel_wait_of(const Canceller* canceller) noexcept {
    if (use_ == WaitListUse::one_sleep) return close();
    const std::lock_guard lock(mutex_);
    Waits others;
    while (!waits_.empty()) {
      if (waits_.front()->cancellation_key_ == canceller) {
        complete(Asio::operation_aborted, 1);
      } else {
        typename Asio::Wait* const other = waits_.front();
        waits_.pop();
        others.push(other);
      }
    }
    waits_.push(others);
    if (waits_.empty()) this->cancel_timer();
  }

  void on_deadline(TimePoint deadline) noexcept override {
    std::unique_lock lock(mutex_);
    if (deadline < deadline_) return;
    this->forget_timer();
    complete({}, all);
    lock.unlock();
    if (use_ == WaitListUse::one_sleep) this->context().resources.remove(*this);
  }

  /// This list adds and cancels its timer only while it has no waits.
  void on_timer_dropped() noexcept override {
    std::unique_lock lock(mutex_);
    if (complete(Asio::operation_aborted, all) == 0) return;
    lock.unlock();
    if (use_ == WaitListUse::one_sleep) this->context().resources.remove(*this);
  }

  const WaitListUse use_;
  bool shut_down_ = false;
  /// It is recursive because a cancel of the timer calls on_timer_dropped.
  std::recursive_mutex mutex_;
  Waits waits_;
  TimePoint deadline_ = TimePoint::min();  // a sleep keeps this, so any expiry is for it
};

}  // namespace belfry::detail
