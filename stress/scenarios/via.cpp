// Timers go to a careless pool through an Executor of their own, whose submit lingers after it has
// handed the Task on. So waits meet a submit, also when the timer's last run is already over.

#include <belfry/timer_service.hpp>
#include <memory>
#include <mutex>

#include "scenarios/careless_pool.hpp"
#include "scenarios/round.hpp"
#include "support/verdict.hpp"

namespace stress {
namespace {

using Habit = CarelessPool::Habit;

/// Plain, so that ThreadSanitizer reports a wait that is not ordered after the submit.
struct Route {
  bool submitting = false;
  bool released = false;
};

/// The target of one timer's Executor.
class Courier {
 public:
  Courier(CarelessPool& pool, std::shared_ptr<Route> route, Random random)
      : pool_(pool), route_(std::move(route)), random_(random) {}
  Courier(Courier&&) = default;

  ~Courier() {
    if (!route_) return;
    require(!route_->submitting, "no Executor is released during its submit");
    linger(random_);
    route_->released = true;
  }

  void operator()(belfry::Task task) {
    route_->submitting = true;
    pool_.give(task);
    linger(random_);
    route_->submitting = false;
  }

 private:
  CarelessPool& pool_;
  std::shared_ptr<Route> route_;
  Random random_;
};

Timer add_via(Actor& actor, CarelessPool& pool) {
  const auto route = std::make_shared<Route>();
  Wish wish = actor.any_wish();
  wish.tie = [&pool, route, random = actor.random.split()](const belfry::Schedule& plan) {
    return plan.via(Courier(pool, route, random));
  };
  wish.on_end_seen = [route] {
    require(!route->submitting, "a wait outlasts the timer's submit");
    require(route->released, "a wait outlasts the release of the timer's Executor");
  };
  return actor.add(std::move(wish));
}

void cancel_on_the_strand(Actor& actor, CarelessPool& pool, Timer timer) {
  const std::lock_guard handler(pool.strand);
  require(actor.cancel(timer) != belfry::CancelResult::running,
          "on a strand, a cancel from another handler is never running");
}

}  // namespace

std::uint64_t play_via(Round& round) {
  const Habit habit = round.random.pick({Habit::thorough, Habit::drops_some, Habit::one_at_a_time});
  const bool stops = round.random.one_in(3);
  CarelessPool pool(round.random, habit);
  belfry::TimerService timers(round.any_options());
  Ledger ledger(timers, round.random);
  if (stops || habit == Habit::drops_some) ledger.allow_vanishing();

  round.crowd(ledger, [&](Actor& actor) {
    if (!actor.random.one_in(4)) return actor.act();
    const Timer timer = add_via(actor, pool);
    actor.share(timer);
    if (actor.random.one_in(2)) return;
    linger(actor.random);
    if (habit == Habit::one_at_a_time) cancel_on_the_strand(actor, pool, timer);
    actor.cancel_and_wait(timer);
  });
  if (stops) {
    timers.stop(round.random.pick({belfry::Stop::cancel_pending, belfry::Stop::run_due}));
    ledger.saw_all_end();
  }
  return ledger.settle();
}

}  // namespace stress
