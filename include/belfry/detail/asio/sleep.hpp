#pragma once

#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/wait_list.hpp>
#include <belfry/detail/scheduler_link.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>
#include <utility>

namespace belfry::detail {

/// The initiation of async_sleep: one wait, on the context of its handler's executor.
template <class Asio>
class StartSleep {
 public:
  StartSleep(Scheduler& timers, AnyDuration delay) : timers_(&timers), delay_(checked(delay)) {}

  template <class Handler>
  void operator()(Handler handler) const {
    static_assert(HasExecutor<Handler, Asio>,
                  "belfry: the handler of async_sleep needs an executor that has a context: "
                  "use bind_executor or AsioTimer");
    if constexpr (HasExecutor<Handler, Asio>) {
      const auto executor = Asio::executor_of(handler);
      SchedulerLink scheduler(*timers_);
      const auto& context = state_for<Asio>(context_of<Asio>(executor), scheduler);
      WaitList<Asio>::open(context, std::move(scheduler), WaitListUse::one_sleep)
          ->start_sleep(handler, executor, delay_);
    }
  }

 private:
  Scheduler* timers_;
  When delay_;
};

}  // namespace belfry::detail
