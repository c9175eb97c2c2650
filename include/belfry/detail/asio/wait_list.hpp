#pragma once

// A wait is the very operation that Asio makes for steady_timer, and it completes through the same
// queue. So Asio itself decides how a handler is allocated, counted as work, dispatched and
// destroyed, in each of its versions. Belfry decides only when, and with which error.
//
// Four things can end a wait, on different threads: its deadline, a cancel, the scheduler's stop
// and the context's shutdown. The first to take it off its list wins, under that list's own lock.

#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/expiry_target.hpp>
#include <belfry/options.hpp>
#include <belfry/schedule.hpp>
#include <belfry/time.hpp>
#include <belfry/timer.hpp>
#include <cstddef>
#include <limits>
#include <memory>
#include <mutex>
#include <new>
#include <utility>

namespace belfry::detail {

/// An AsioTimer keeps its list until it closes it. A sleep's list closes itself after its one wait.
enum class WaitListUse { many_waits, one_sleep };

/// The waits for one deadline, and the Timer that ends them.
template <class Asio>
class WaitList final : public ExpiryTarget<Asio>, public ContextResource {
  using ErrorCode = typename Asio::ErrorCode;
  using Waits = typename Asio::template List<typename Asio::Wait>;

 public:
  static constexpr std::size_t all = std::numeric_limits<std::size_t>::max();

  WaitList(std::shared_ptr<ContextState<Asio>> context, WaitListUse use) noexcept
      : ExpiryTarget<Asio>(context->expiries), context_(std::move(context)), use_(use) {}

  /// `schedule` must run its timers directly.
  static std::shared_ptr<WaitList> open(std::shared_ptr<ContextState<Asio>> context,
                                        const Schedule& schedule, WaitListUse use) {
    auto list = std::make_shared<WaitList>(std::move(context), use);
    list->make_timer(schedule);
    if (!list->context_->resources.add(list)) list->shut_down();
    return list;
  }

  /// Whether there was no room for its Timer. Each wait then completes with try_again.
  [[nodiscard]] bool met_the_limit() const noexcept { return met_the_limit_; }

  /// Starts a wait for `deadline`, which must also be that of any waits that are pending. If that
  /// time is known to have passed, the wait does not go by way of the timer thread.
  template <class Handler, class IoExecutor>
  void start_wait(Handler& handler, const IoExecutor& executor, TimePoint deadline, bool passed) {
    start(handler, executor, [&] {
      deadline_ = deadline;
      if (!passed && !this->has_sent(deadline)) return timer_.arm(deadline);
      this->send_expiry(deadline);
      return true;
    });
  }

  /// Starts the one wait of a sleep, which lasts for the delay of the Schedule.
  template <class Handler, class IoExecutor>
  void start_sleep(Handler& handler, const IoExecutor& executor) {
    try {
      if (!start(handler, executor, [this] { return timer_.arm(); })) close();
    } catch (...) {
      close();
      throw;
    }
  }

  /// Aborts the oldest waits, up to `most`, and gives their number.
  std::size_t cancel(std::size_t most) noexcept {
    const std::lock_guard lock(mutex_);
    const std::size_t count = complete(Asio::operation_aborted, most);
    if (waits_.empty()) timer_.disarm();
    return count;
  }

  /// As cancel(all), but leaves the Timer armed. A new wait nearly always follows, and moving a
  /// deadline costs less than a disarm and an arm. If none follows, the ring finds no wait.
  std::size_t cancel_for_new_deadline() noexcept {
    const std::lock_guard lock(mutex_);
    return complete(Asio::operation_aborted, all);
  }

  /// Ends the Timer, completes the waits, and leaves the context. The caller holds a reference.
  void close(const ErrorCode& result = Asio::operation_aborted) noexcept {
    end_timer();
    std::unique_lock lock(mutex_);
    complete(result, all);
    lock.unlock();
    context_->resources.remove(*this);
  }

  void shut_down() noexcept override {
    Waits uncalled;  // its destructor destroys them, after the lock is released
    std::unique_lock lock(mutex_);
    shut_down_ = true;
    uncalled.push(waits_);
    lock.unlock();
    end_timer();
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

  void make_timer(const Schedule& schedule) {
    const std::lock_guard lock(mutex_);
    try {
      timer_ = schedule.make_timer(typename ExpiryTarget<Asio>::ExpiryCallback(*this));
      timer_lives_ = static_cast<bool>(timer_.id());
    } catch (const TooManyTimers&) {
      met_the_limit_ = true;  // Asio's coroutines cannot catch what an initiation throws
    }
  }

  /// A Timer's destructor waits for the ExpiryCallback's, which takes the lock, so it runs outside
  /// that.
  void end_timer() noexcept {
    std::unique_lock lock(mutex_);
    timer_lives_ = false;
    const Timer ended = std::move(timer_);
    lock.unlock();
  }

  /// False if the wait is over at once. `arm` is called for the first wait on the list.
  template <class Handler, class IoExecutor, class Arm>
  bool start(Handler& handler, const IoExecutor& executor, const Arm& arm) {
    typename Asio::Wait* const wait = make_wait(handler, executor);
    std::unique_lock lock(mutex_);
    if (shut_down_) {
      lock.unlock();
      wait->destroy();
      return false;
    }
    const bool first = waits_.empty();
    context_->queue.work_started();
    waits_.push(wait);
    if (timer_lives_ && (!first || arm())) return true;
    complete(met_the_limit_ ? Asio::try_again : Asio::operation_aborted, all);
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
    if (count != 0) context_->queue.post_deferred_completions(done);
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
    if (waits_.empty()) timer_.disarm();
  }

  void on_deadline(TimePoint deadline) noexcept override {
    if (use_ == WaitListUse::one_sleep) return close({});
    const std::lock_guard lock(mutex_);
    if (deadline >= deadline_) complete({}, all);
  }

  void on_timer_ended() noexcept override {
    std::unique_lock lock(mutex_);
    if (!std::exchange(timer_lives_, false)) return;
    if (!waits_.empty() && this->has_sent(deadline_)) return;  // the expiry queue has their expiry
    complete(Asio::operation_aborted, all);
    lock.unlock();
    if (use_ == WaitListUse::one_sleep) context_->resources.remove(*this);
  }

  const std::shared_ptr<ContextState<Asio>> context_;
  const WaitListUse use_;
  bool met_the_limit_ = false;  // fixed by `open`

  /// It is recursive because an arm or a disarm that races the scheduler's stop ends the Timer, and
  /// so calls on_timer_ended.
  std::recursive_mutex mutex_;
  Waits waits_;
  TimePoint deadline_ = ExpiryTarget<Asio>::any_deadline;
  bool timer_lives_ = false;
  bool shut_down_ = false;
  Timer timer_;
};

}  // namespace belfry::detail
