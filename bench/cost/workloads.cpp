// The work whose instructions are counted. It uses only the public API, and its sizes suit
// callgrind, under which a program is some fifty times slower.

#include "workloads.hpp"

#include <valgrind/callgrind.h>

#include <array>
#include <atomic>
#include <belfry/belfry.hpp>
#include <chrono>
#include <cstddef>
#include <memory>
#include <stdexcept>
#include <thread>
#include <vector>

namespace cost {
namespace {

using namespace std::chrono_literals;
using belfry::CancelResult;
using belfry::Duration;
using belfry::TimerId;

/// The number of timeouts that are pending at once.
constexpr std::size_t in_flight = 1024;
/// No timeout of this length comes due while a workload runs.
constexpr std::chrono::seconds timeout = 5min;

std::atomic<Operations> runs{0};

/// The callback of the timers that run. Its one locked operation is part of their count.
void note_run() { runs.fetch_add(1, std::memory_order_relaxed); }

struct Request {
  std::int64_t expiries = 0;
};

/// A timeout's callback that captures one pointer.
auto expire(Request& request) {
  return [&request] { ++request.expiries; };
}

/// The pool's size is fixed, so that the counts do not depend on the machine's CPUs.
struct Service : belfry::TimerService {
  Service() : TimerService({.workers = 2}) {}
};

belfry::Executor inline_executor() {
  return [](const belfry::Task& task) { task(); };
}

void expect(bool condition, const char* failure) {
  if (!condition) throw std::logic_error(failure);
}

/// Counts what every thread does while `work` runs. That returns its number of operations.
template <class Work>
Operations counted(Work work) {
  CALLGRIND_ZERO_STATS;
  const Operations operations = work();
  CALLGRIND_DUMP_STATS;
  return operations;
}

/// Calls `pause` until there have been `total` runs.
template <class Pause>
void until_runs(Operations total, Pause pause) {
  while (runs < total) pause();
}

/// The nap is long, so that the waiting thread adds next to nothing to the count.
void nap() { std::this_thread::sleep_for(20ms); }

/// Counts calls of `operation`, which is given each index below in_flight in turn.
template <class Operation>
Operations round_robin(Operation operation) {
  const auto perform = [&](std::size_t times) {
    for (std::size_t i = 0; i < times; ++i) operation(i % in_flight);
    return static_cast<Operations>(times);
  };
  perform(4 * in_flight);
  std::this_thread::sleep_for(100ms);  // The timer thread reads what the warm-up sent.
  return counted([&] { return perform(200'000); });
}

/// An operation cancels the oldest timeout, and calls `add` for a new one.
template <class Add>
Operations cancel_and_add(belfry::Scheduler& timers, Add add) {
  std::array<TimerId, in_flight> pending;
  for (TimerId& id : pending) id = add();
  return round_robin([&](std::size_t i) {
    expect(timers.cancel(pending[i]) == CancelResult::cancelled, "a cancel failed");
    pending[i] = add();
  });
}

Operations churn() {
  Request request;
  Service timers;
  return cancel_and_add(timers, [&] { return timers.run_after(timeout, expire(request)); });
}

Operations churn_coarse() {
  Request request;
  Service timers;
  const belfry::Schedule coarse = timers.after(timeout).coarse(1s);
  return cancel_and_add(timers, [&] { return coarse.run(expire(request)); });
}

Operations churn_shared_ptr() {
  const auto request = std::make_shared<Request>();
  Service timers;
  return cancel_and_add(
      timers, [&] { return timers.run_after(timeout, [request] { ++request->expiries; }); });
}

Operations churn_scoped() {
  Request request;
  Service timers;
  std::array<belfry::ScopedTimer, in_flight> pending;
  // The handler stays a function of its own, as in a server. Inlined into the loop, it would share
  // some of the work of building a Schedule between operations.
  return round_robin([&](std::size_t i) __attribute__((noinline)) {
    pending[i] = timers.after(timeout).run_scoped(expire(request));
  });
}

Operations churn_via_group() {
  Request request;
  Service timers;
  belfry::TimerGroup group(timers);
  const belfry::Executor executor = inline_executor();
  return cancel_and_add(
      timers, [&] { return timers.after(timeout).via(executor).in(group).run(expire(request)); });
}

/// An operation calls `change` on the next of many armed Timers. That returns whether it worked.
template <class Change>
Operations change_armed(Change change) {
  Service timers;
  std::vector<belfry::Timer> armed(in_flight);
  for (belfry::Timer& timer : armed) {
    timer = timers.after(timeout).make_timer(note_run);
    timer.arm();
  }
  return round_robin(
      [&](std::size_t i) { expect(change(timers, armed[i]), "a Timer refused a change"); });
}

Operations disarm_arm() {
  return change_armed([](Service& /*timers*/, belfry::Timer& timer) {
    return timer.disarm() == CancelResult::cancelled && timer.arm();
  });
}

Operations arm_again() {
  return change_armed([](Service& /*timers*/, belfry::Timer& timer) { return timer.arm(); });
}

/// The run ahead is always due sooner, so it stays where it is.
Operations arm_within() {
  return change_armed(
      [](Service& /*timers*/, belfry::Timer& timer) { return timer.arm_within(timeout); });
}

Operations refresh() {
  return change_armed(
      [](Service& timers, belfry::Timer& timer) { return timers.refresh(timer.id()); });
}

/// An operation is the whole life of a one-shot. `add` gets delays of 20 to 70 ms, which a prime
/// stride scatters. The first batch grows the storage, and the second is counted.
template <class Add>
Operations add_and_run(Add add) {
  constexpr Operations batch_size = 50'000;
  const auto batch = [&] {
    const Operations total = runs + batch_size;
    for (Operations i = 0; i < batch_size; ++i) add(20ms + 1us * (i * 7919 % 50'000));
    until_runs(total, nap);
    return batch_size;
  };
  batch();
  return counted(batch);
}

Operations post() {
  Service timers;
  return add_and_run([&](Duration /*delay*/) { timers.post(note_run); });
}

Operations fire() {
  Service timers;
  return add_and_run([&](Duration delay) { timers.run_after(delay, note_run); });
}

Operations fire_via() {
  Service timers;
  const belfry::Executor executor = inline_executor();
  return add_and_run([&](Duration delay) { timers.after(delay).via(executor).run(note_run); });
}

/// An operation is a run of a repeating timer. The timers' deadlines lie within a hundredth of the
/// period, and the second and third runs of each are counted.
template <class Pause>
Operations run_repeatedly(belfry::Scheduler& timers, Pause pause) {
  constexpr Operations count = 10'000;
  constexpr Duration period = 2s;
  constexpr Duration spacing = period / 100 / count;
  for (Operations i = 0; i < count; ++i) {
    timers.after(period + i * spacing).every(period).run(note_run);
  }
  until_runs(count, pause);
  return counted([&] {
    const Operations earlier = runs;
    until_runs(earlier + 2 * count, pause);
    return runs - earlier;
  });
}

Operations repeat() {
  Service timers;
  return run_repeatedly(timers, nap);
}

Operations repeat_loop() {
  belfry::TimerLoop loop;
  return run_repeatedly(loop, [&] {
    std::this_thread::sleep_for(1ms * loop.timeout_ms());
    loop.run_due();
  });
}

/// An operation is a turn of an event loop that replaces one timeout, and finds nothing due.
Operations loop_turn() {
  belfry::TimerLoop loop;
  std::array<TimerId, in_flight> pending;
  for (TimerId& id : pending) id = loop.run_after(timeout, note_run);
  return round_robin([&](std::size_t i) {
    loop.cancel(pending[i]);
    pending[i] = loop.run_after(timeout, note_run);
    expect(loop.timeout_ms() > 0 && loop.run_due() == 0, "a timeout was due too soon");
  });
}

}  // namespace

std::span<const Workload> workloads() {
  static constexpr auto all = std::to_array<Workload>({
      {"churn", churn},
      {"churn-coarse", churn_coarse},
      {"churn-shared-ptr", churn_shared_ptr},
      {"churn-scoped", churn_scoped},
      {"churn-via-group", churn_via_group},
      {"disarm-arm", disarm_arm},
      {"arm-again", arm_again},
      {"arm-within", arm_within},
      {"refresh", refresh},
      {"post", post},
      {"fire", fire},
      {"fire-via", fire_via},
      {"repeat", repeat},
      {"repeat-loop", repeat_loop},
      {"loop-turn", loop_turn},
  });
  return all;
}

}  // namespace cost
