// Groups of timers are tied to a stop token or to a guard, and lose it while a crowd adds to them,
// moves them and cancels them.

#include <belfry/timer_service.hpp>
#include <memory>
#include <stop_token>
#include <vector>

#include "scenarios/round.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

class Group {
 public:
  void add_on_token(Actor& actor) {
    Wish wish = actor.any_wish();
    wish.tie = [this](const belfry::Schedule& plan) { return plan.stop_on(source_.get_token()); };
    wish.severed = [this] { return source_.stop_requested(); };
    const bool stopped = source_.stop_requested();
    const Timer timer = actor.add(std::move(wish));
    require(!stopped || !timer.id, "a stopped token refuses the add");
    actor.share(timer);
  }

  void add_guarded(Actor& actor) {
    Wish wish = actor.any_wish();
    wish.tie = [this](const belfry::Schedule& plan) { return plan.guard(watcher_); };
    wish.severed = [this] { return watcher_.expired(); };
    wish.on_run = [this](Timer, belfry::Tick&) {
      spin_for(std::chrono::microseconds{2});
      require(!watcher_.expired(), "the guard is held during each run");
    };
    actor.share(actor.add(std::move(wish)));
  }

  void dissolve() {
    if (source_.request_stop()) owner_.reset();
  }

 private:
  std::stop_source source_;
  std::shared_ptr<int> owner_ = std::make_shared<int>();
  std::weak_ptr<int> watcher_ = owner_;
};

/// Nobody else knows these timers, so each one that ends was ended by its token.
std::uint64_t add_against_stop_requests(Round& round, belfry::Scheduler& timers) {
  Tally tally;
  std::vector<std::stop_source> sources(64);
  on_threads(round.threads, round.random, [&](unsigned /*index*/, Random& own) {
    for (std::stop_source& source : sources) {
      tally.added(timers.after(far_off).stop_on(source.get_token()).run(tally.callback(far_off)));
      if (own.one_in(round.threads)) source.request_stop();
    }
  });
  for (std::stop_source& source : sources) source.request_stop();
  require(tally.alive() == 0, "a stop request cancels every timer of its token");
  require_empty(timers);
  return 2 * tally.accepted();
}

}  // namespace

std::uint64_t play_tokens(Round& round) {
  std::vector<Group> groups(32);
  belfry::TimerService timers(round.any_options());
  Ledger ledger(timers, round.random);
  round.crowd(ledger, [&](Actor& actor) {
    Group& group = groups[actor.random.below(groups.size())];
    if (actor.random.one_in(100)) return group.dissolve();
    if (actor.random.one_in(4)) return group.add_on_token(actor);
    if (actor.random.one_in(4)) return group.add_guarded(actor);
    actor.act();
  });
  const std::uint64_t operations = ledger.settle();
  return operations + add_against_stop_requests(round, timers);
}

}  // namespace stress
