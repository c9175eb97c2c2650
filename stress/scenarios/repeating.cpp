// Repeating timers move, cancel and stop themselves, throw, and meddle with each other, while a
// crowd does the same to them from outside.

#include <atomic>
#include <belfry/timer_service.hpp>

#include "scenarios/round.hpp"
#include "support/verdict.hpp"

namespace stress {
namespace {

using belfry::CancelResult;

struct Mishap {};

/// What one timer does in its runs. They share an actor with no lock, as the contract allows.
struct Script {
  void operator()(Timer self, belfry::Tick& tick) const {
    require(tick.count() <= last_run, "no run follows the one that ended the timer");
    if (tick.count() == last_run) return end(self, tick);
    switch (actor.random.below(6)) {
      case 0:
        return actor.again(self, tick);
      case 1:
        return actor.move(self);
      case 2:
        return actor.meddle();
      case 3:
        thrown.fetch_add(1, std::memory_order_relaxed);
        throw Mishap{};
      default:
        return;
    }
  }

  void end(Timer self, belfry::Tick& tick) const {
    if (actor.random.one_in(3)) {
      tick.stop();
    } else {
      const auto result =
          actor.random.one_in(2) ? actor.cancel(self) : timers.cancel_and_wait(self.id);
      require(result == CancelResult::running, "a timer that cancels itself is told running");
    }
    require(!tick.again(Duration::zero()), "nothing re-arms a timer in its last run");
  }

  belfry::Scheduler& timers;
  Actor& actor;
  std::atomic<std::uint64_t>& thrown;
  std::uint64_t last_run;
};

}  // namespace

std::uint64_t play_repeating(Round& round) {
  std::atomic<std::uint64_t> thrown{0};
  std::atomic<std::uint64_t> reported{0};
  belfry::Options options = round.any_options();
  options.on_error = [&](belfry::TimerId, std::exception_ptr) {
    reported.fetch_add(1, std::memory_order_relaxed);
  };
  belfry::TimerService timers(options);
  Ledger ledger(timers, round.random);

  const auto wait_for_itself = [&](Timer self) {
    require(timers.cancel_and_wait(self.id) == CancelResult::gone,
            "a timer is gone for its capture's destructor");
  };
  round.crowd(ledger, [&](Actor& actor) {
    if (!actor.random.one_in(8)) return actor.act();
    Random& random = actor.random;
    actor.share(actor.add({
        .delay = actor.any_delay(),
        .period = Duration{1} + random.up_to(std::chrono::microseconds{200}),
        .on_run = Script{timers, ledger.new_actor(random), thrown, 1 + random.below(12U)},
        .on_destruction = wait_for_itself,
    }));
  });

  const std::uint64_t operations = ledger.settle();
  require(reported == thrown && timers.stats().errors == thrown, "on_error gets every exception");
  return operations;
}

}  // namespace stress
