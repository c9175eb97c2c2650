#pragma once

#include <atomic>
#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/expiry_target.hpp>
#include <belfry/detail/scheduler_link.hpp>
#include <belfry/detail/when.hpp>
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

  TimeLimit(std::shared_ptr<ContextState<Asio>> context, SchedulerLink scheduler,
            const HandlerExecutor& executor)
      : ExpiryTarget<Asio>(std::move(context), std::move(scheduler)),
        Asio::Operation(&on_turn),
        executor_(executor) {}

  [[nodiscard]] typename Asio::Slot slot() noexcept { return signal_.slot(); }
  [[nodiscard]] Relay relay() noexcept { return {this->weak_from_this()}; }

  /// Starts the timer, and then the operation. The lock holds back a cancellation until the
  /// operation has filled its slot.
  template <class StartOperation>
  void start(Duration delay, const StartOperation& start_operation) {
    const SlotUse use(*this);
    // A timer that is refused is dropped, which cancels the operation.
    static_cast<void>(this->add_timer(When{delay}));
    start_operation();
  }

  void finish() noexcept {
    settled_.store(true, std::memory_order_relaxed);
    const SlotUse use(*this);
    this->cancel_timer();
    executor_.reset();
  }

 private:
  /// Holds the lock. Once the operation has completed, the outermost one empties the slot: what is
  /// in there may need the context, and so must not be left for the timer thread to destroy.
  class SlotUse {
   public:
    explicit SlotUse(TimeLimit& limit) : limit_(limit), lock_(limit.mutex_) { ++limit_.uses_; }
    SlotUse(const SlotUse&) = delete;
    SlotUse& operator=(const SlotUse&) = delete;
    ~SlotUse() {
      if (--limit_.uses_ == 0 && !limit_.executor_) limit_.slot().clear();
    }

   private:
    TimeLimit& limit_;
    std::lock_guard<std::recursive_mutex> lock_;
  };

  /// An operation whose limit can no longer be kept is cancelled, so that it cannot last for ever.
  /// That takes the same way as an expiry, so that what is aborted meanwhile completes first.
  void on_timer_dropped() noexcept override {
    if (settled_.load(std::memory_order_relaxed)) return;
    this->send_expiry(this->shared_from_this(), Expiry::in_turn);
  }

  /// A cancellation may call the handler, so it needs a turn of its own on the context's threads.
  void on_deadline(TimePoint /*deadline*/) noexcept override {
    if (settled_.exchange(true, std::memory_order_relaxed)) return;
    self_ = this->shared_from_this();
    if (!this->context().expiries->post(*this)) self_.reset();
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
    const SlotUse use(*this);
    if (executor_) signal_.emit(type);
  }

  /// Set by whichever is first of `finish` and the deadline. It publishes nothing.
  std::atomic<bool> settled_{false};
  std::shared_ptr<ExpiryTarget<Asio>> self_;  // set while this is in the context's queue

  /// Keeps a cancellation apart from the start and the completion, even with no strand. It is
  /// recursive because an operation may complete inside either of the other two.
  std::recursive_mutex mutex_;
  int uses_ = 0;
  std::optional<HandlerExecutor> executor_;  // empty once the operation has completed
  typename Asio::Signal signal_;
};

}  // namespace belfry::detail
