// One workload is played again and again, with the first allocation failing, then the second, and
// so on until none is left: once for each driver, each kind of thread, and a passing or a lasting
// shortage.

#include <array>
#include <belfry/belfry.hpp>
#include <cinttypes>
#include <cstdio>
#include <new>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "faults/faults.hpp"
#include "faults/injection.hpp"
#include "support/tally.hpp"
#include "test/support/coroutine.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;
using belfry::TimerId;

/// Calls `body`, which may run out of memory. False if it did.
template <class Body>
bool attempt(const Body& body) {
  try {
    body();
    return true;
  } catch (const std::bad_alloc&) {
    return false;
  }
}

belfry::test::Coroutine nap(belfry::Scheduler& timers,
                            [[maybe_unused]] Tally::Callback alive_until_resumed) {
  try {
    co_await timers.sleep_for(10us);
  } catch (const std::bad_alloc&) {
    co_return;
  }
}

/// Adds timers of every kind that needs memory of its own, and enough that the tables grow.
class Workload {
 public:
  void start(belfry::Scheduler& timers) {
    for (TimerId& id : far_) {
      attempt([&] { id = tally.added(timers.run_after(far_off, counted())); });
    }
    add_each_kind(timers);
    attempt([&] { make_group_and_timer(timers); });
    // The same again from a callback, where a worker or the timer thread pays for it.
    attempt([&] {
      tally.added(timers.post([this, &timers, count = counted()] {
        add_each_kind(timers);
        count();
      }));
    });
  }

  /// None of these calls may need memory, even as a thread's first.
  void end_far_timers(belfry::Scheduler& timers) {
    for (std::size_t i = 0; i < far_.size(); ++i) {
      if (!far_[i]) continue;
      const bool worked = i % 2 == 0 ? timers.reset(far_[i], 10us)
                                     : tally.cancelled(timers.cancel(far_[i])) == cancelled;
      require(worked, "cancel and reset work without memory");
    }
    if (group_) {
      for (std::size_t count = group_->close(); count > 0; --count) tally.cancelled(cancelled);
    }
    if (timer_.id()) {
      require(timer_.arm(far_off) && timer_.disarm() == cancelled && timer_.arm(),
              "arm and disarm work without memory");
    }
  }

  /// These may fail for want of memory, but must then leave all as it was.
  static void trim_and_inspect(belfry::Scheduler& timers) {
    attempt([&] { timers.trim(); });
    attempt([&] { timers.inspect([](const belfry::TimerInfo&) {}); });
  }

  void drop_handles() {
    timer_ = {};
    group_.reset();
  }

  Tally tally;
  /// Whether some timers have an Executor, and so need memory to run.
  bool with_via = false;

 private:
  static constexpr auto cancelled = belfry::CancelResult::cancelled;

  Tally::Callback counted() { return tally.callback(); }

  void make_group_and_timer(belfry::Scheduler& timers) {
    timer_ = timers.make_timer([&timers, count = counted()](belfry::Tick& tick) {
      count();
      timers.cancel(tick.id());
    });
    tally.added(timer_.id());
    const belfry::Schedule member = timers.after(far_off).in(group_.emplace(timers));
    for (int i = 0; i < 100; ++i) tally.added(member.run(tally.large_callback()));
  }

  void add_each_kind(belfry::Scheduler& timers) {
    const auto add = [&](const belfry::Schedule& plan) {
      attempt([&] { tally.added(plan.run(counted())); });
    };
    for (int i = 0; i < 100; ++i) add(timers.after(i * 2us));
    add(timers.at(std::chrono::system_clock::now()).priority(belfry::Priority::high));
    add(timers.at(belfry::BootClock::now() + 50us).jitter(10us));
    add(timers.after(10us).every(10us).at_most(1));
    add(timers.after(10us).stop_on(source_.get_token()));
    add(timers.after(10us).guard(owner_));
    add(timers.after(10us).coarse(50us).priority(belfry::Priority::low));
    add(timers.after(10us).label("urgent").priority(belfry::Priority::critical));
    add(timers.after(10us).via(belfry::Executor::direct()));
    attempt([&] { add(timers.calendar([](auto after) { return after + 10us; }).at_most(1)); });
    for (int i = 0; with_via && i < 10; ++i) {
      attempt([&] { add(timers.after(i * 10us).via([](belfry::Task task) { task(); })); });
    }
    attempt([&] { nap(timers, counted()); });
    attempt([&] {
      const auto large = [](Tally::Callback& count, std::array<char, 100>& /*ballast*/) {
        count();
      };
      tally.added(timers.after(0us).run(large, counted(), std::array<char, 100>{}));
    });
  }

  std::array<TimerId, 1'500> far_;
  std::optional<belfry::TimerGroup> group_;
  belfry::Timer timer_;
  std::stop_source source_;
  std::shared_ptr<int> owner_ = std::make_shared<int>();
};

/// Runs `body` as a new producer, so that its first call is tried too and its thread states are
/// freed.
template <class Body>
void as_new_producer(const Body& body) {
  std::thread([&] {
    take_role(Role::producer);
    body();
  }).join();
}

void play_on_service(Workload& workload, belfry::Options options) {
  const bool needs_memory_to_run = options.executor || workload.with_via;
  options.on_thread_start = [](std::string_view name) {
    if (!name.ends_with("-timer")) take_role(Role::worker);
  };
  options.on_error = [](TimerId, std::exception_ptr) { fail("a shortage is no callback's error"); };
  std::optional<belfry::TimerService> timers;
  as_new_producer([&] {
    if (attempt([&] { timers.emplace(std::move(options)); })) workload.start(*timers);
  });
  if (!timers) return;
  as_new_producer([&] {
    workload.end_far_timers(*timers);
    Workload::trim_and_inspect(*timers);
  });

  // Each Task is an allocation, so an executor's timers may have to wait for the shortage to end.
  if (needs_memory_to_run) {
    await("no accepted timer is lost",
          [&] { return fault_has_struck() || workload.tally.alive() == 0; });
    std::this_thread::sleep_for(1ms);
    lift_allocation_fault();
  }
  workload.tally.settle();
  // The counts are exact only at rest, and a worker may still be leaving the last run.
  as_new_producer([&] { timers->stop(); });
  require_empty(*timers);
  as_new_producer([&] {
    timers.reset();
    workload.drop_handles();
  });
}

void with_workers(Workload& workload) { play_on_service(workload, {.workers = 2}); }
void with_no_workers(Workload& workload) { play_on_service(workload, {.workers = 0}); }
void with_an_executor(Workload& workload) {
  play_on_service(workload, {.executor = [](belfry::Task task) { task(); }});
}

void with_via(Workload& workload) {
  workload.with_via = true;
  with_workers(workload);
}

void turn_once(belfry::TimerLoop& loop) {
  std::vector<belfry::Task> tasks;
  const bool took_all = attempt([&] { loop.take_due(tasks); });
  for (const belfry::Task& task : tasks) task();
  if (!took_all) loop.run_due();
}

void in_a_loop(Workload& workload) {
  as_new_producer([&] {
    std::optional<belfry::TimerLoop> loop;
    if (!attempt([&] { loop.emplace(); })) return;
    workload.start(*loop);
    workload.end_far_timers(*loop);
    Workload::trim_and_inspect(*loop);
    await("no accepted timer is lost", [&] {
      turn_once(*loop);
      return loop->size() == 0;
    });
    workload.tally.settle();
    workload.drop_handles();
  });
}

struct Case {
  const char* name;
  void (*play)(Workload&);
  Role role;
};

/// Returns how many allocations it could fail. Beyond the first hundred it takes ever longer
/// strides, as those are one Task after another.
std::int64_t fail_in_turn(const Case& which, bool lasting) {
  std::int64_t faults = 0;
  for (std::int64_t after = 0;; after += 1 + after / 100 * 50, ++faults) {
    set_failure_hint(std::string(which.name) + ", allocation " + std::to_string(after) +
                     (lasting ? " and all later ones" : " alone"));
    const std::int64_t live_before = live_allocations();
    bool struck = false;
    {
      Workload workload;
      inject({which.role, after, lasting});
      which.play(workload);
      struck = lift_allocation_fault();
    }
    require(live_allocations() == live_before, "nothing leaks after a failed allocation");
    heartbeat();
    if (!struck) return faults;
  }
}

}  // namespace

void fail_each_allocation() {
  take_role(Role::bystander);
  const Watchdog watchdog;
  static constexpr std::array<Case, 9> cases{{
      {"a service's producers", with_workers, Role::producer},
      {"its timer thread", with_workers, Role::timer_thread},
      {"its workers", with_workers, Role::worker},
      {"a timer thread that runs the callbacks", with_no_workers, Role::timer_thread},
      {"an executor's producers", with_an_executor, Role::producer},
      {"a timer thread that makes Tasks", with_an_executor, Role::timer_thread},
      {"producers that use via", with_via, Role::producer},
      {"a timer thread that submits", with_via, Role::timer_thread},
      {"a loop", in_a_loop, Role::producer},
  }};
  for (const Case& which : cases) {
    const std::int64_t faults = fail_in_turn(which, false) + fail_in_turn(which, true);
    require(faults > 0, "each kind of thread allocates, and so is made to fail");
    std::printf("%4" PRId64 " faults on %s\n", faults, which.name);
  }
  std::printf("%4" PRId64 " calls of mmap failed\n", failed_mappings());
  require(failed_mappings() > 0, "the workload is large enough to need a mapping");
}

}  // namespace stress
