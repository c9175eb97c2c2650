// The last thread to release a reference frees the engine. If none does, its atomics show as
// leaked, and if one does so too soon, a use after free shows.

#include <belfry/detail/engine_ref.hpp>
#include <belfry/timer.hpp>
#include <belfry/timer_group.hpp>
#include <belfry/timer_loop.hpp>
#include <chrono>
#include <optional>
#include <utility>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"

namespace model {
namespace {

using namespace std::chrono_literals;
using belfry::Timer;
using belfry::TimerGroup;
using belfry::detail::EngineRef;

/// A scheduler whose destructor does nothing but close its engine.
class Bare : public belfry::Scheduler {
 public:
  Bare() : Scheduler(options(), belfry::detail::TimeSource::real) {}

  [[nodiscard]] belfry::detail::Engine& core() const { return *engine(); }
};

// The releasing thread has a thread state before the destruction, or registers during it.
void release_against_destruction() {
  std::optional<Bare> timers(std::in_place);
  std::optional<EngineRef> reference(std::in_place, timers->core());
  together([&] { timers.reset(); },
           [&] {
             const EngineRef second(**reference);
             reference.reset();
             require(!second->stopped(), "the engine is there while it is held");
           });
}

TEST(References, ReleaseAgainstDestruction) { check_all<release_against_destruction>(1); }

// Each reference is taken on one thread and released on another, while a third adds them up.
void handover_against_destruction() {
  std::optional<Bare> timers(std::in_place);
  std::optional<EngineRef> first(std::in_place, timers->core());
  std::optional<EngineRef> second;
  Count taken;
  together([&] { timers.reset(); },
           [&] {
             second.emplace(**first);
             taken.add();
             require(!(*first)->stopped(), "the engine is there while it is held");
             first.reset();
           },
           [&] {
             taken.wait_for(1);
             const EngineRef third(**second);
             second.reset();
             require(!third->stopped(), "the engine is there while it is held");
           });
}

TEST(References, HandoverAgainstDestruction) {
  check_at_random<handover_against_destruction>(4000);
}

// One thread frees its thread state while a second adds one, and a third counts.
void exit_against_counting() {
  Undriven timers;
  Count added;
  together(
      [&] {
        timers.run_after(1h, [] {});
        added.add();
      },
      [&] {
        added.wait_for(1);
        timers.trim();
      },
      [&] {
        added.wait_for(1);
        require(timers.size() == 1, "a timer is counted once while its thread exits");
      });
}

TEST(ThreadStates, ExitAgainstCounting) { check_at_random<exit_against_counting>(3000); }

void task_against_destruction() {
  Witness timer;
  std::optional<belfry::TimerLoop> loop(std::in_place, options());
  loop->post(timer.callback());
  std::optional task(take_one(*loop));
  together(
      [&] {
        loop.reset();
        require(timer.destroyed(), "the destructor ends the timer, or waits for its run");
      },
      [&] {
        if (choose(2) == 0) {
          (*task)();
        } else {
          task.reset();
        }
      });
}

TEST(References, TaskAgainstDestruction) { check_at_random<task_against_destruction>(1000); }

// Whichever thread is last frees the engine. The latecomer registers after the destruction.
void handles_against_destruction() {
  Count registered;
  Count destroyed;
  Witness first;
  Witness second;
  std::optional<Undriven> timers(std::in_place);
  std::optional<TimerGroup> group(std::in_place, *timers);
  Timer early = timers->make_timer(first.callback());
  Timer late = timers->after(1h).in(*group).make_timer(second.callback());
  const Caller user([&] {
    early.arm(1h);
    registered.add();
    early.arm(1min);
    if (choose(2) == 0) {
      early.disarm();
    } else {
      early.disarm_and_wait();
    }
    early = {};
    require(first.destroyed(), "a handle waits for its timer, whoever ends it");
    destroyed.wait_for(1);
  });
  const Caller latecomer([&] {
    destroyed.wait_for(1);
    require(!late.arm(), "a Timer ends with its scheduler");
    late = {};
  });
  registered.wait_for(1);
  timers.reset();
  destroyed.add();
  group.reset();
}

TEST(References, HandlesAgainstDestruction) { check_at_random<handles_against_destruction>(3000); }

}  // namespace
}  // namespace model
