#pragma once

#include <atomic>
#include <belfry/detail/asio/expiry_target.hpp>
#include <belfry/executor.hpp>
#include <belfry/options.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/scoped_timer.hpp>
#include <belfry/time.hpp>
#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace belfry::detail {

/// The timer and the cancellation signal of one operation under cancel_after. That operation's
/// handler owns it, and calls `finish` before it is called or destroyed.
template <class Asio, class HandlerExecutor>
class TimeLimit final : public ExpiryTarget<Asio>, private Asio::Operation {
  using Cancellation = typename Asio::Cancellation;

 public:
  /// Passes a cancellation on to the operation, if that has not completed.
  struct Relay {
    void operator()(Cancellation type) const {
      if (const auto target = limit.lock()) static_cast<TimeLimit&>(*target).emit(type);
    }

    std::weak_ptr<ExpiryTarget<Asio>> limit;
  };

  TimeLimit(std::shared_ptr<ExpiryQueue<Asio>> expiries, const HandlerExecutor& executor)
      : ExpiryTarget<Asio>(std::move(expiries)), Asio::Operation(&on_turn), executor_(executor) {}

  [[nodiscard]] typename Asio::Slot slot() noexcept { return signal_.slot(); }
  [[nodiscard]] Relay relay() noexcept { return {this->weak_from_this()}; }

  /// Starts the timer, and then the operation. The lock holds back a cancellation until the
  /// operation has filled its slot.
  template <class StartOperation>
  void start(Scheduler& timers, Duration delay, const StartOperation& start_operation) {
    const std::lock_guard lock(mutex_);
    try {
      timer_ = timers.after(delay)
                   .via(Executor::direct())
                   .label("belfry::cancel_after")
                   .run_scoped(typename ExpiryTarget<Asio>::ExpiryCallback(*this));
    } catch (const TooManyTimers&) {
      on_timer_ended();  // Asio's coroutines cannot catch what an initiation throws
    }
    start_operation();
  }

  void finish() noexcept {
    settled_.store(true, std::memory_order_relaxed);
    const std::lock_guard lock(mutex_);
    timer_ = {};
    executor_.reset();
  }

 private:
  void on_deadline(TimePoint /*deadline*/) noexcept override { expire(); }

  /// An operation whose limit can no longer be kept is cancelled, so that it cannot last for ever.
  /// That goes through the expiry queue, as an expiry does, so that what is aborted meanwhile goes
  /// first.
  void on_timer_ended() noexcept override {
    if (settled_.load(std::memory_order_relaxed)) return;
    if (!this->has_sent(ExpiryTarget<Asio>::any_deadline))
      this->send_expiry(ExpiryTarget<Asio>::any_deadline);
  }

  /// Any thread may call this, so it only asks for a turn on one of the context's threads. It must
  /// not take the lock, under which `finish` waits for the ExpiryCallback.
  void expire() noexcept {
    if (settled_.exchange(true, std::memory_order_relaxed)) return;
    self_ = this->shared_from_this();
    if (!this->expiries().post(*this)) self_.reset();
  }

  /// Asio calls this with no owner to destroy an operation that is still queued at the shutdown.
  static void on_turn(void* owner, typename Asio::Operation* operation,
                      const typename Asio::ErrorCode& /*error*/, std::size_t /*bytes*/) {
    auto& limit = *static_cast<TimeLimit*>(operation);
    const auto last_use = std::move(limit.self_);
    std::unique_lock lock(limit.mutex_);
    if (owner == nullptr || !limit.executor_) return;
    // The handler's context may be another, which could otherwise run out of work and be destroyed.
    const typename Asio::template WorkGuard<HandlerExecutor> work(*limit.executor_);
    lock.unlock();
    Asio::dispatch(work.get_executor(), [relay = limit.relay()] { relay(Cancellation::terminal); });
  }

  void emit(Cancellation type) {
    const std::lock_guard lock(mutex_);
    if (executor_) signal_.emit(type);
  }

  /// Set by whichever is first of `finish` and `expire`. It publishes nothing.
  std::atomic<bool> settled_{false};
  std::shared_ptr<ExpiryTarget<Asio>> self_;  // set while this is in the context's queue

  /// Keeps a cancellation apart from the start and the completion, even with no strand. It is
  /// recursive because an operation may complete inside either of the other two.
  std::recursive_mutex mutex_;
  std::optional<HandlerExecutor> executor_;  // empty once the operation has completed
  typename Asio::Signal signal_;
  ScopedTimer timer_;
};

}  // namespace belfry::detail
