#include "process/plugins/copy.hpp"

#include <utility>

namespace belfry::test {
namespace {

using Callback = Copy::Callback;

constexpr Copy this_copy{
    .make_service = [] { return std::make_unique<TimerService>(Options{.workers = 1}); },
    .make_loop = [] { return std::make_unique<TimerLoop>(); },
    .shared = []() -> Scheduler& { return shared(); },
    .stop = [](TimerService& timers) { timers.stop(); },
    .stopped = [](Scheduler& timers) { return timers.stopped(); },
    .run_due = [](TimerLoop& loop) { return loop.run_due(); },

    .run_after = [](Scheduler& timers, Duration delay,
                    Callback callback) { return timers.run_after(delay, std::move(callback)); },
    .reset = [](Scheduler& timers, TimerId id, Duration delay) { return timers.reset(id, delay); },
    .cancel = [](Scheduler& timers, TimerId id) { return timers.cancel(id); },
    .cancel_and_wait = [](Scheduler& timers, TimerId id) { return timers.cancel_and_wait(id); },

    .post_directly =
        [](Scheduler& timers, Callback callback) {
          return timers.after(Duration::zero()).via(Executor::direct()).run(std::move(callback));
        },

    .make_timer = [](Scheduler& timers,
                     Callback callback) { return timers.make_timer(std::move(callback)); },
    .arm = [](Timer& timer, Duration delay) { return timer.arm(delay); },
    .disarm_and_wait = [](Timer& timer) { return timer.disarm_and_wait(); },
    .destroy = [](Timer& timer) { timer = {}; },

    .make_group = [](Scheduler& timers) { return TimerGroup(timers); },
    .run_in =
        [](Scheduler& timers, TimerGroup& group, Duration delay, Callback callback) {
          return timers.after(delay).in(group).run(std::move(callback));
        },
    .close_and_wait = [](TimerGroup& group) { return group.close_and_wait(); },
};

}  // namespace

extern "C" const Copy* copy_of_belfry() { return &this_copy; }

}  // namespace belfry::test
