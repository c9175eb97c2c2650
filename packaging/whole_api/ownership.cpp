// What ends a timer, and where it runs, on virtual time.
#include <coroutine>
#include <exception>
#include <memory>
#include <string>
#include <vector>

#include "checks.hpp"

namespace whole_api {
namespace {

void a_scoped_timer_ends_with_its_handle() {
  belfry::VirtualTimers timers;
  belfry::ScopedTimer first = timers.after(1s).run_scoped([] {});
  belfry::ScopedTimer second(timers, timers.run_after(1s, [] {}));
  expect(second.cancel() == CancelResult::cancelled);
  second = timers.after(1s).run_scoped([] {});
  const belfry::TimerId released = second.release();
  first = {};
  expect(timers.remaining(released) == 1s && timers.advance(1s) == 1);
}

void guards_and_tokens_end_timers() {
  belfry::VirtualTimers timers;
  auto owner = std::make_shared<int>();
  std::stop_source source;
  timers.every(1s).guard(owner).run([] {});
  timers.every(1s).stop_on(source.get_token()).run([] {});
  expect(timers.advance(1s) == 2);
  owner.reset();
  source.request_stop();
  expect(timers.advance(1s) == 0 && timers.size() == 0);
}

void a_timer_is_armed_many_times() {
  belfry::Timer outlives;
  {
    belfry::VirtualTimers timers;
    belfry::Timer timer = timers.after(1s).make_timer([] {});
    expect(!timer.remaining() && timer.disarm() == CancelResult::gone);
    expect(timer.arm() && timers.advance(1s) == 1);
    expect(timer.arm(2s) && timer.disarm() == CancelResult::cancelled);
    expect(timer.arm(timers.now() + 3s) && timers.remaining(timer.id()) == 3s);
    expect(timer.disarm_and_wait() == CancelResult::cancelled && timers.advance(1h) == 0);
    outlives = timers.make_timer([] {});
  }
  expect(!outlives.arm());
}

void a_group_ends_its_members() {
  belfry::VirtualTimers timers;
  belfry::TimerGroup group(timers);
  const belfry::Schedule member = timers.after(1s).in(group);
  member.run([] {});
  member.every(1s).run([] {});
  expect(group.size() == 2 && group.close() == 2);
  expect(!member.run([] {}) && group.close_and_wait() == 0 && timers.size() == 0);
}

void a_timer_runs_on_its_executor() {
  belfry::VirtualTimers timers;
  std::vector<belfry::Task> queue;
  const belfry::Executor queued = [&](belfry::Task task) { queue.push_back(std::move(task)); };
  std::string order;
  timers.after(1s).via(queued).run([&] { order += 'q'; });
  const belfry::TimerId late = timers.after(1s).via(queued).run([&] { order += 'x'; });
  timers.after(1s).via(belfry::Executor::direct()).run([&] { order += 'd'; });
  expect(timers.advance(1s) == 3 && timers.cancel(late) == CancelResult::cancelled);
  for (const belfry::Task& task : queue) task();
  expect(order == "dq");
}

struct Detached {
  struct promise_type {  // NOLINT(readability-identifier-naming): the language's name
    Detached get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() { std::terminate(); }
  };
};

Detached sleep_twice(belfry::Scheduler& timers, std::stop_token token, std::string& results) {
  const bool first = co_await timers.sleep_for(1s);
  results += first ? "slept " : "stopped ";
  const bool second = co_await timers.sleep_until(timers.now() + 1h, token);
  results += second ? "slept" : "stopped";
}

void a_coroutine_sleeps() {
  belfry::VirtualTimers timers;
  std::stop_source source;
  std::string results;
  sleep_twice(timers, source.get_token(), results);
  timers.advance(1s);
  source.request_stop();
  timers.advance(0s);
  expect(results == "slept stopped");
}

}  // namespace

void check_ownership() {
  a_scoped_timer_ends_with_its_handle();
  guards_and_tokens_end_timers();
  a_timer_is_armed_many_times();
  a_group_ends_its_members();
  a_timer_runs_on_its_executor();
  a_coroutine_sleeps();
}

}  // namespace whole_api
