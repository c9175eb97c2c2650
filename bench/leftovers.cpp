// Whether cost and memory follow the present: after threads have gone, and after a spike.

#include <malloc.h>

#include <algorithm>
#include <barrier>
#include <belfry/belfry.hpp>
#include <deque>
#include <latch>
#include <thread>
#include <vector>

#include "chain.hpp"
#include "harness.hpp"
#include "peers/belfry.hpp"

namespace bench {
namespace {

void add_and_cancel(belfry::Scheduler& timers, RunCounter& fired) {
  timers.cancel(timers.run_after(1h, Call{&fired}));
}

/// The process's CPU time for each run of a timer of 1 ms.
double cpu_a_tick(belfry::Scheduler& timers) {
  RunCounter fired;
  const Stopwatch watch;
  const belfry::TimerId id = timers.run_every(1ms, Call{&fired});
  std::this_thread::sleep_for(spell());
  fired.wait_for(1);
  timers.cancel_and_wait(id);
  return per(watch.cpu(), fired.runs());
}

/// Each run posts the next, so each costs the timer thread a whole iteration.
double cpu_a_post(benchmark::State& state, Belfry& peer) {
  PostChain{}(state, peer);
  return state.counters["cpu_ns"];
}

/// A service that has run a callback, and now has only a far timer.
void at_rest(benchmark::State& state, Belfry& peer) {
  RunCounter fired;
  peer.scheduler().run_after(1h, Call{&fired});
  catch_up(peer);
  std::this_thread::sleep_for(10ms);
  const auto others_cpu = [] { return cpu_time() - cpu_time(CLOCK_THREAD_CPUTIME_ID); };
  const Duration before = others_cpu();
  std::this_thread::sleep_for(spell());
  // The two clocks are not read at one instant, so the difference can be a little below zero.
  const Duration used = std::max(others_cpu() - before, Duration::zero());
  state.counters["cpu_percent"] = 100 * per(used, spell().count());
  require(state, fired.runs() == 0);
}

/// The threads all live at once, so that none can take over what another left.
void come_and_go(belfry::Scheduler& timers, RunCounter& fired, std::size_t count) {
  std::latch all_posted(static_cast<std::ptrdiff_t>(count));
  std::vector<std::jthread> threads;
  threads.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    threads.emplace_back([&] {
      timers.post(Call{&fired});
      all_posted.arrive_and_wait();
    });
  }
}

void threads_gone(benchmark::State& state, Belfry& peer) {
  const std::size_t threads = scaled(10'000);
  RunCounter fired;
  state.counters["tick_before_ns"] = cpu_a_tick(peer.scheduler());
  state.counters["post_before_ns"] = cpu_a_post(state, peer);
  come_and_go(peer.scheduler(), fired, threads);
  fired.wait_for(static_cast<std::int64_t>(threads));
  state.counters["tick_after_ns"] = cpu_a_tick(peer.scheduler());
  state.counters["post_after_ns"] = cpu_a_post(state, peer);
  peer.stop();
  require(state, fired.runs() == static_cast<std::int64_t>(threads));
}

/// Churn by one thread, which goes on to the next service after each cancel and add.
void churn_in_turn(benchmark::State& state, std::size_t count) {
  struct Timeout {
    belfry::Scheduler* timers;
    belfry::TimerId id;
  };
  RunCounter fired;
  std::deque<BelfryNoPool> services(count);
  std::vector<Timeout> window(1024);
  for (std::size_t i = 0; i < window.size(); ++i)
    window[i].timers = &services[i % count].scheduler();
  const auto churn = [&] {
    for (Timeout& timeout : window) {
      timeout.timers->cancel(timeout.id);
      timeout.id = timeout.timers->run_after(idle_timeout, Call{&fired});
    }
    return std::ssize(window);
  };
  run_producers(1, [&](std::size_t /*producer*/) {
    churn();  // a thread's first call on a scheduler is not the one to measure
    std::int64_t operations = 0;
    const Stopwatch watch;
    for (const auto end = Clock::now() + spell(); Clock::now() < end;) operations += churn();
    watch.report(state, operations);
  });
  require(state, fired.runs() == 0);
}

/// Either figure alone can miss growth: malloc may hand out what is resident already, and Belfry
/// maps some memory itself.
struct Footprint {
  [[nodiscard]] double growth_since(const Footprint& before) const {
    return std::max(resident - before.resident, allocated - before.allocated);
  }
  double resident = resident_bytes();
  double allocated = static_cast<double>(mallinfo2().uordblks);
};

/// Bytes for each pair of a live thread and a loop on which it has added one timer.
void bytes_a_thread(benchmark::State& state) {
  constexpr std::size_t threads = 16;
  RunCounter fired;
  std::deque<belfry::TimerLoop> loops(scaled(256));
  for (auto& loop : loops) add_and_cancel(loop, fired);
  std::vector<Footprint> taken;
  taken.reserve(2);
  std::barrier measure(threads, [&]() noexcept {
    for (auto& loop : loops) loop.run_due();
    settle_heap();
    taken.emplace_back();
  });
  run_producers(threads, [&](std::size_t /*producer*/) {
    measure.arrive_and_wait();
    for (auto& loop : loops) add_and_cancel(loop, fired);
    measure.arrive_and_wait();
  });
  const auto pairs = static_cast<double>(threads * loops.size());
  state.counters["bytes"] = taken[1].growth_since(taken[0]) / pairs;
  require(state, fired.runs() == 0);
}

/// Calls trim while another thread keeps adding, and gives what it says that it freed.
std::size_t trim_while_adding(benchmark::State& state, Belfry& peer, RunCounter& fired) {
  std::latch adding(1);
  const std::jthread adder([&](const std::stop_token& token) {
    add_and_cancel(peer.scheduler(), fired);
    adding.count_down();
    while (!token.stop_requested()) add_and_cancel(peer.scheduler(), fired);
  });
  adding.wait();
  const auto start = Clock::now();
  const std::size_t freed = peer.scheduler().trim();
  state.counters["trim_ms"] = per(Clock::now() - start, million);
  return freed;
}

/// Two million timers are added, and cancelled in random order.
void trim_after_spike(benchmark::State& state, Belfry& peer) {
  constexpr double megabyte = 1e6;
  RunCounter fired;
  Timers<Belfry> timers(peer, fired, scaled(2 * million));
  const auto order = shuffled(timers.size());
  settle_heap();
  const double before = resident_bytes();
  for (auto& timer : timers) peer.start(timer, 1h);
  catch_up(peer);
  for (const std::uint32_t i : order) peer.cancel(timers[i]);
  catch_up(peer);
  state.counters["spike_mb"] = (resident_bytes() - before) / megabyte;
  state.counters["said_mb"] = static_cast<double>(trim_while_adding(state, peer, fired)) / megabyte;
  state.counters["left_mb"] = (resident_bytes() - before) / megabyte;
  peer.stop();
  require(state, fired.runs() == 0);
}

}  // namespace

void add_leftover_benchmarks() {
  add_for<Belfry>({"at_rest", 1}, at_rest);
  add_for<BelfryNoPool>({"threads_gone", 10'000, Passes::one}, threads_gone);
  for (const std::size_t count : {1U, 256U}) {
    add({"schedulers", count}, Belfry::name, [count](auto& state) { churn_in_turn(state, count); });
  }
  add({"thread_bytes", 16, Passes::one}, Belfry::name, bytes_a_thread);
  add_for<Belfry>({"trim", 2 * million, Passes::one}, trim_after_spike);
}

}  // namespace bench
