#pragma once

#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/wait_list.hpp>
#include <belfry/executor.hpp>
#include <belfry/schedule.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>

namespace belfry::detail {

/// The initiation of async_sleep: one wait, on the context of its handler's executor.
template <class Asio>
class StartSleep {
 public:
  StartSleep(Scheduler& timers, AnyDuration delay)
      : schedule_(timers.after(delay).via(Executor::direct()).label("belfry::async_sleep")) {}

  template <class Handler>
  void operator()(Handler handler) const {
    static_assert(HasExecutor<Handler, Asio>,
                  "belfry: the handler of async_sleep needs an executor that has a context: "
                  "use bind_executor or AsioTimer");
    if constexpr (HasExecutor<Handler, Asio>) {
      const auto executor = Asio::executor_of(handler);
      const auto& context = state_of<Asio>(context_of<Asio>(executor));
      WaitList<Asio>::open(context, schedule_, WaitListUse::one_sleep)
          ->start_sleep(handler, executor);
    }
  }

 private:
  Schedule schedule_;
};

}  // namespace belfry::detail
