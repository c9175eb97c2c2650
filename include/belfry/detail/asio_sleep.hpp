#pragma once

#include <belfry/detail/asio_context.hpp>
#include <belfry/detail/asio_context_gate.hpp>
#include <belfry/executor.hpp>
#include <belfry/options.hpp>
#include <belfry/schedule.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>
#include <belfry/timer.hpp>
#include <memory>
#include <new>
#include <optional>
#include <type_traits>
#include <utility>

// Four things can end a sleep, on any threads: its deadline, its cancellation slot, the scheduler's
// stop and the context's shutdown. The first to take it off the context's gate wins. The gate owns
// the sleep, the sleep owns its Timer, and the Timer and the slot hold only weak references.
namespace belfry::detail {

enum class SleepEnd { elapsed, aborted, too_many_timers };

/// The part of a sleep that does not depend on its handler's type.
class PendingSleep : public ContextGate::Entry {
 public:
  explicit PendingSleep(std::shared_ptr<ContextGate> gate) noexcept : gate_(std::move(gate)) {}

  /// The timer is armed last, so that it finds the sleep listed.
  static void start(const std::shared_ptr<PendingSleep>& sleep, const Schedule& schedule) {
    SleepEnd if_not_armed = SleepEnd::aborted;
    try {
      sleep->timer_ = schedule.make_timer(Alarm(sleep));
    } catch (const TooManyTimers&) {
      if_not_armed = SleepEnd::too_many_timers;  // Asio's coroutines cannot catch it here
    }
    if (sleep->gate_->add(sleep) && !sleep->timer_.arm()) end(sleep, if_not_armed);
  }

  /// Posts the handler, unless the sleep has ended.
  static void end(const std::weak_ptr<PendingSleep>& weak, SleepEnd how) {
    if (const auto sleep = weak.lock()) sleep->gate_->remove(*sleep, [&] { sleep->post(how); });
  }

 private:
  /// The timer's callable. If it is destroyed while the sleep is listed, the scheduler has stopped.
  class Alarm {
   public:
    explicit Alarm(std::weak_ptr<PendingSleep> sleep) noexcept : sleep_(std::move(sleep)) {}
    Alarm(Alarm&&) noexcept = default;
    Alarm& operator=(Alarm&&) = delete;
    ~Alarm() {
      try {
        end(sleep_, SleepEnd::aborted);
      } catch (const std::bad_alloc&) {  // NOLINT(*-empty-catch): the handler went with its post
      }
    }

    void operator()() { end(std::exchange(sleep_, {}), SleepEnd::elapsed); }

   private:
    std::weak_ptr<PendingSleep> sleep_;
  };

  /// Leaves nothing that refers to the context, even if it throws.
  virtual void post(SleepEnd how) = 0;

  std::shared_ptr<ContextGate> gate_;
  Timer timer_;
};

/// A handler on its way to its executor, which counts it as work until it has been called.
template <class Asio, class Handler>
struct SleepCompletion {
  using HandlerExecutor = decltype(Asio::executor_of(std::declval<const Handler&>()));
  using allocator_type = decltype(Asio::allocator_of(std::declval<const Handler&>()));

  [[nodiscard]] allocator_type get_allocator() const noexcept {
    return Asio::allocator_of(handler);
  }
  void operator()() { std::move(handler)(std::move(error)); }

  typename Asio::template WorkGuard<HandlerExecutor> work;
  Handler handler;
  typename Asio::ErrorCode error;
};

template <class Asio, class Handler>
class SleepOperation final : public PendingSleep {
  using Completion = SleepCompletion<Asio, Handler>;
  using HandlerExecutor = typename Completion::HandlerExecutor;
  static_assert(HasContext<HandlerExecutor, Asio>,
                "belfry: the executor of async_sleep's handler must name its execution context; "
                "give it one with bind_executor");

 public:
  SleepOperation(const HandlerExecutor& executor, Handler handler)
      : PendingSleep(gate_of<Asio>(executor)),
        completion_(Completion{decltype(Completion::work)(executor), std::move(handler), {}}) {}

  [[nodiscard]] const Handler& handler() const noexcept { return completion_->handler; }
  void discard() noexcept override { completion_.reset(); }

 private:
  void post(SleepEnd how) override {
    Completion completion = std::move(*completion_);
    completion_.reset();
    if (how == SleepEnd::aborted) completion.error = Asio::operation_aborted;
    if (how == SleepEnd::too_many_timers) completion.error = Asio::try_again;
    const HandlerExecutor executor = completion.work.get_executor();
    Asio::post(executor, std::move(completion));
  }

  std::optional<Completion> completion_;
};

/// What async_initiate calls. The timer thread posts the handler itself, so no worker is needed.
template <class Asio>
class StartSleep {
 public:
  StartSleep(Scheduler& timers, AnyDuration delay)
      : schedule_(timers.after(delay).via(Executor::direct()).label("belfry::async_sleep")) {}

  template <class Handler>
  void operator()(Handler&& handler) const {
    const auto executor = Asio::executor_of(handler);
    const auto sleep = std::make_shared<SleepOperation<Asio, std::decay_t<Handler>>>(
        executor, std::forward<Handler>(handler));
    // Like Asio's own timers, this leaves the slot filled: clearing it could race with an emit.
    Asio::on_cancel(sleep->handler(), [weak = std::weak_ptr<PendingSleep>(sleep)](auto type) {
      if (type != decltype(type)::none) PendingSleep::end(weak, SleepEnd::aborted);
    });
    PendingSleep::start(sleep, schedule_);
  }

 private:
  Schedule schedule_;
};

}  // namespace belfry::detail
