#pragma once

#include <atomic>
#include <belfry/detail/asio_inbox.hpp>
#include <belfry/tick.hpp>
#include <belfry/time.hpp>
#include <memory>
#include <new>
#include <utility>

namespace belfry::detail {

/// The Asio end of one Belfry timer. AsioTimer, async_sleep and cancel_after are each built on one.
///
/// The timer's callable is a Ringer, which runs directly on the timer thread and only sends its
/// deadline to the context's inbox. What the deadline means is decided on the context's thread, as
/// it is for Asio's own timers. Until then a cancel is still in time.
template <class Asio>
class Alarm : public ExpiryReceiver, public std::enable_shared_from_this<Alarm<Asio>> {
 public:
  class Ringer {
   public:
    explicit Ringer(Alarm& alarm) noexcept : alarm_(alarm.weak_from_this()) {}
    Ringer(Ringer&&) noexcept = default;
    Ringer& operator=(Ringer&&) = delete;
    ~Ringer() {
      if (const auto alarm = alarm_.lock()) alarm->on_timer_ended();
    }

    void operator()(Tick& tick) const {
      if (const auto alarm = alarm_.lock()) alarm->ring(tick.deadline());
    }

   private:
    std::weak_ptr<Alarm> alarm_;
  };

  Alarm(const Alarm&) = delete;
  Alarm& operator=(const Alarm&) = delete;

 protected:
  explicit Alarm(std::shared_ptr<Inbox<Asio>> inbox) noexcept : inbox_(std::move(inbox)) {}
  ~Alarm() = default;

  /// The scheduler's clock has reached `deadline`, which may be one that was replaced since. This
  /// is called through the inbox or, if there is no memory for that, by the thread that rings.
  virtual void on_deadline(TimePoint deadline) noexcept = 0;

  /// The timer's callable is being destroyed, on any thread. Unless the alarm has ended its timer
  /// itself, or a one-shot has run, this means that the scheduler has stopped.
  virtual void on_timer_ended() noexcept = 0;

  void ring(TimePoint deadline) noexcept {
    last_rung_.store(deadline, std::memory_order_relaxed);
    try {
      inbox_->send(this->shared_from_this(), {{}, deadline});
    } catch (const std::bad_alloc&) {
      on_deadline(deadline);
    }
  }

  /// Relaxed is enough. The inbox orders a ring before its receipt, and the scheduler orders it
  /// before the end of the timer.
  [[nodiscard]] bool has_rung_for(TimePoint deadline) const noexcept {
    return last_rung_.load(std::memory_order_relaxed) >= deadline;
  }

  [[nodiscard]] Inbox<Asio>& inbox() const noexcept { return *inbox_; }

  /// Every reading of a scheduler's steady clock is later than this, so any ring is for it.
  static constexpr TimePoint any_deadline{};

 private:
  void receive(Expiry expiry) final { on_deadline(expiry.deadline); }

  std::shared_ptr<Inbox<Asio>> inbox_;
  std::atomic<TimePoint> last_rung_{TimePoint::min()};
};

}  // namespace belfry::detail
