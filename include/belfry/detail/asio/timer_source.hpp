#pragma once

#include <atomic>
#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/wait_list.hpp>
#include <belfry/detail/scheduler_link.hpp>
#include <belfry/executor.hpp>
#include <belfry/schedule.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>
#include <belfry/timer_service.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <utility>

namespace belfry::detail {

/// Where the AsioTimers of one context get the time and their Timers. It is a service of that
/// context, and the scheduler may be destroyed before it.
template <class Asio>
class TimerSource final : public Asio::Context::service {
 public:
  using key_type = TimerSource;
  static inline typename Asio::Context::id id;  // the key where there is no RTTI

  explicit TimerSource(typename Asio::Context& owner)
      : Asio::Context::service(owner), context_(state_of<Asio>(owner)) {}

  /// For a new AsioTimer. The first call fixes the context's scheduler.
  static const TimerSource& of(typename Asio::Context& context) {
    auto& source = Asio::template service<TimerSource>(context);
    if (!source.fixed_.load(std::memory_order_acquire)) source.fix();
    return source;
  }

  static void choose(typename Asio::Context& context, Scheduler& timers) {
    auto& source = Asio::template service<TimerSource>(context);
    const std::lock_guard lock(source.mutex_);
    if (source.fixed_.load(std::memory_order_relaxed)) {
      throw std::logic_error(
          "belfry: use_scheduler must come before the context's first AsioTimer");
    }
    source.choice_.emplace(timers);
  }

  [[nodiscard]] const SchedulerLink& scheduler() const noexcept { return choice_->scheduler; }

  [[nodiscard]] std::shared_ptr<WaitList<Asio>> open_list() const {
    return WaitList<Asio>::open(context_, choice_->schedule, WaitListUse::many_waits);
  }

 private:
  struct Choice {
    explicit Choice(Scheduler& timers)
        : scheduler(timers),
          schedule(timers.after(Duration{}).via(Executor::direct()).label("belfry::AsioTimer")) {}

    SchedulerLink scheduler;
    Schedule schedule;
  };

  void fix() {
    const std::lock_guard lock(mutex_);
    if (!choice_) choice_.emplace(shared());
    fixed_.store(true, std::memory_order_release);  // publishes the choice to `of`
  }

  void shutdown() override {}

  const std::shared_ptr<ContextState<Asio>> context_;
  std::mutex mutex_;
  std::atomic<bool> fixed_{false};
  std::optional<Choice> choice_;
};

}  // namespace belfry::detail
