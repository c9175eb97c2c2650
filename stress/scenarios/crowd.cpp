// Threads add, cancel, move and wait for each other's timers.

#include <belfry/timer_service.hpp>

#include "scenarios/round.hpp"
#include "support/watchdog.hpp"

namespace stress {

std::uint64_t play_crowd(Round& round) {
  belfry::TimerService timers(round.any_options());
  Ledger ledger(timers, round.random);
  round.crowd(ledger, [](Actor& actor) {
    if (!actor.random.one_in(32)) return actor.act();
    // A slow run, for cancels to meet and for other runs to queue behind.
    Wish wish = actor.any_wish();
    wish.on_run = [time = actor.random.up_to(std::chrono::microseconds{50})](Timer, belfry::Tick&) {
      spin_for(time);
    };
    actor.share(actor.add(std::move(wish)));
  });
  return ledger.settle();
}

}  // namespace stress
