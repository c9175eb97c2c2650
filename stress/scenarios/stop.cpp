// Several threads and a callback stop a service, in either mode, while producers use it.

#include <atomic>
#include <belfry/timer_service.hpp>
#include <vector>

#include "scenarios/round.hpp"
#include "support/verdict.hpp"
#include "support/watchdog.hpp"

namespace stress {
namespace {

using belfry::Stop;

class StopRace {
 public:
  explicit StopRace(Round& round)
      : round_(round),
        timers_(round.any_options()),
        ledger_(timers_, round.random),
        mode_(round.random.pick({Stop::cancel_pending, Stop::run_due})) {
    ledger_.allow_vanishing();
  }

  std::uint64_t play() {
    const unsigned stoppers = 1 + round_.random.below(3U);
    round_.assemble(ledger_, stoppers + round_.threads, [&](unsigned index, Actor& actor) {
      round_.repeat(actor.random.below(200U), [&] { actor.act(); });
      if (index < stoppers) return stop(actor);
      round_.repeat(1'000, [&] {
        if (!timers_.stopped()) produce(actor);
      });
    });
    return ledger_.settle();
  }

 private:
  void produce(Actor& actor) {
    actor.act();
    actor.share(actor.add(actor.any_wish()));
  }

  void stop(Actor& actor) {
    // Not shared, so only the stop can keep it from running. Due on the steady clock, unjittered.
    const Timer due = actor.add(
        {.tie = [this](const belfry::Schedule&) { return timers_.after(Duration::zero()); }});
    const bool due_before_any_stop = !stop_begun_;
    std::vector<Timer> known{due};
    for (int i = 0; i < 8; ++i) {
      if (const auto timer = actor.pick()) known.push_back(*timer);
    }

    if (actor.random.one_in(4)) {
      actor.add({.on_run = [this](Timer, belfry::Tick&) { begin_stop(); }});
      await("a callback can stop its service", [&] { return timers_.stopped(); });
    }
    begin_stop();

    require(timers_.stopped(), "stopped() is true after a stop");
    for (const Timer& timer : known) timer.record->saw_end();
    if (mode_ == Stop::run_due && due_before_any_stop) {
      require(due.record->runs() == 1, "Stop::run_due runs what is due at the call");
    }
    actor.add(actor.any_wish());
  }

  void begin_stop() {
    stop_begun_ = true;
    timers_.stop(mode_);
  }

  Round& round_;
  belfry::TimerService timers_;
  Ledger ledger_;
  Stop mode_;
  std::atomic<bool> stop_begun_{false};
};

}  // namespace

std::uint64_t play_stop(Round& round) { return StopRace(round).play(); }

}  // namespace stress
