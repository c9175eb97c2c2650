#pragma once

#include <atomic>
#include <belfry/detail/asio/expiry_queue.hpp>
#include <belfry/tick.hpp>
#include <belfry/time.hpp>
#include <memory>
#include <new>
#include <utility>

namespace belfry::detail {

/// The Asio end of one Belfry timer. AsioTimer, async_sleep and cancel_after are each built on one.
///
/// The timer's callable is a ExpiryCallback, which runs directly on the timer thread and only sends
/// its deadline to the context's expiry queue. What the deadline means is decided on the context's
/// thread, as it is for Asio's own timers. Until then a cancel is still in time.
template <class Asio>
class ExpiryTarget : public ExpiryReceiver,
                     public std::enable_shared_from_this<ExpiryTarget<Asio>> {
 public:
  class ExpiryCallback {
   public:
    explicit ExpiryCallback(ExpiryTarget& target) noexcept : target_(target.weak_from_this()) {}
    ExpiryCallback(ExpiryCallback&&) noexcept = default;
    ExpiryCallback& operator=(ExpiryCallback&&) = delete;
    ~ExpiryCallback() {
      if (const auto target = target_.lock()) target->on_timer_ended();
    }

    void operator()(Tick& tick) const {
      if (const auto target = target_.lock()) target->send_expiry(tick.deadline());
    }

   private:
    std::weak_ptr<ExpiryTarget> target_;
  };

  ExpiryTarget(const ExpiryTarget&) = delete;
  ExpiryTarget& operator=(const ExpiryTarget&) = delete;

 protected:
  explicit ExpiryTarget(std::shared_ptr<ExpiryQueue<Asio>> expiries) noexcept
      : expiries_(std::move(expiries)) {}
  ~ExpiryTarget() = default;

  /// The scheduler's clock has reached `deadline`, which may be one that was replaced since. This
  /// is called through the expiry queue or, if there is no memory for that, by the thread that
  /// rings.
  virtual void on_deadline(TimePoint deadline) noexcept = 0;

  /// The timer's callable is being destroyed, on any thread. Unless the target has ended its timer
  /// itself, or a one-shot has run, this means that the scheduler has stopped.
  virtual void on_timer_ended() noexcept = 0;

  void send_expiry(TimePoint deadline) noexcept {
    last_sent_.store(deadline, std::memory_order_relaxed);
    try {
      expiries_->send(this->shared_from_this(), {{}, deadline});
    } catch (const std::bad_alloc&) {
      on_deadline(deadline);
    }
  }

  /// Relaxed is enough. The expiry queue orders a ring before its receipt, and the scheduler orders
  /// it before the end of the timer.
  [[nodiscard]] bool has_sent(TimePoint deadline) const noexcept {
    return last_sent_.load(std::memory_order_relaxed) >= deadline;
  }

  [[nodiscard]] ExpiryQueue<Asio>& expiries() const noexcept { return *expiries_; }

  /// Every reading of a scheduler's steady clock is later than this, so any ring is for it.
  static constexpr TimePoint any_deadline{};

 private:
  void receive(Expiry expiry) final { on_deadline(expiry.deadline); }

  std::shared_ptr<ExpiryQueue<Asio>> expiries_;
  std::atomic<TimePoint> last_sent_{TimePoint::min()};
};

}  // namespace belfry::detail
