// A careless executor runs each Task on any of its threads, some twice at once and some never, and
// still holds some when the service is stopped and destroyed.

#include <belfry/timer_service.hpp>

#include "scenarios/careless_pool.hpp"
#include "scenarios/round.hpp"

namespace stress {

std::uint64_t play_executor(Round& round) {
  const bool drops = round.random.one_in(2);
  const bool stops = round.random.one_in(3);
  using Habit = CarelessPool::Habit;
  CarelessPool pool(round.random, drops ? Habit::drops_some : Habit::thorough);
  belfry::Options options = round.any_options();
  options.executor = [&](belfry::Task task) { pool.give(task); };
  belfry::TimerService timers(options);
  Ledger ledger(timers, round.random);
  if (drops || stops) ledger.allow_vanishing();

  round.crowd(ledger);
  if (stops) timers.stop(round.random.pick({belfry::Stop::cancel_pending, belfry::Stop::run_due}));
  return ledger.settle();
}

}  // namespace stress
