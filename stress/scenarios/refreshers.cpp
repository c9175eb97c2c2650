// Threads refresh one timeout at once, and then leave it to run. One that was held up in its call
// must not pull the deadline back behind another's.

#include <belfry/timer_service.hpp>
#include <vector>

#include "scenarios/round.hpp"
#include "scenarios/tickets.hpp"

namespace stress {

std::uint64_t play_refreshers(Round& round) {
  belfry::TimerService timers(round.any_options());
  Ledger ledger(timers, round.random);
  Actor& owner = ledger.new_actor(round.random);
  std::vector<Timer> timeouts(200);
  for (Timer& timeout : timeouts) timeout = owner.add({.delay = std::chrono::milliseconds{20}});

  Tickets tickets(timeouts.size(), round.random.pick({2U, 4U, 16U}));
  round.assemble(ledger, round.threads, [&](unsigned /*index*/, Actor& actor) {
    while (const auto ticket = tickets.take()) actor.refresh(timeouts[ticket->timer]);
  });
  return ledger.settle();
}

}  // namespace stress
