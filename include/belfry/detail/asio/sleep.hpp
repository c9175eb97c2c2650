#pragma once

#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/wait_list.hpp>
#include <belfry/detail/scheduler_link.hpp>
#include <belfry/executor.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>

namespace belfry::detail {

/// The initiation of async_sleep: one wait, on the context of its handler's executor.
template <class Asio>
class StartSleep {
 public:
  StartSleep(Scheduler& timers, AnyDuration delay)
      : timers_(&timers), delay_(checked(delay).value) {}

  template <class Handler>
  void operator()(Handler handler) const {
    static_assert(HasExecutor<Handler, Asio>,
                  "belfry: the handler of async_sleep needs an executor that has a context: "
                  "use bind_executor or AsioTimer");
    if constexpr (HasExecutor<Handler, Asio>) {
      const auto executor = Asio::executor_of(handler);
      const SchedulerLink scheduler(*timers_);
      const auto& context = state_for<Asio>(context_of<Asio>(executor), scheduler);
      WaitList<Asio>::open(context, scheduler, WaitListUse::one_sleep)
          ->start_sleep(
              handler, executor,
              timers_->after(delay_).via(Executor::direct()).label("belfry::async_sleep"));
    }
  }

 private:
  Scheduler* timers_;
  Duration delay_;
};

}  // namespace belfry::detail
