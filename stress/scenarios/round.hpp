#pragma once

#include <belfry/options.hpp>
#include <cstdint>
#include <functional>

#include "support/ledger.hpp"
#include "support/random.hpp"

namespace stress {

/// One short life of a scheduler. A scenario is played for many rounds, each with its own draw of
/// threads, workers and yields, and audited after each.
class Round {
 public:
  Round(Random dice, unsigned most_threads);

  /// With 0 to 4 workers. An error fails the round.
  belfry::Options any_options();

  /// Calls `step` a number of times, or fewer on a slow machine.
  void repeat(unsigned times, const std::function<void()>& step) const;

  /// Runs `body(index, its actor)` on `count` new threads, once each has made its first call.
  void assemble(Ledger& ledger, unsigned count, const std::function<void(unsigned, Actor&)>& body);

  /// Has `threads` threads, each with an actor, repeat `step` at once.
  void crowd(Ledger& ledger, const std::function<void(Actor&)>& step = &Actor::act);

  Random random;
  const unsigned threads;
};

/// Mostly lets a few microseconds pass, to sweep what comes next across other threads' steps.
void linger(Random& random);

// The scenarios. Each plays one round, and returns the number of operations.
std::uint64_t play_crowd(Round& round);
std::uint64_t play_order(Round& round);
std::uint64_t play_refreshers(Round& round);
std::uint64_t play_movers(Round& round);
std::uint64_t play_limit(Round& round);
std::uint64_t play_repeating(Round& round);
std::uint64_t play_stop(Round& round);
std::uint64_t play_destruction(Round& round);
std::uint64_t play_turnover(Round& round);
std::uint64_t play_wakeup(Round& round);
std::uint64_t play_loop(Round& round);
std::uint64_t play_executor(Round& round);
std::uint64_t play_tokens(Round& round);
std::uint64_t play_requests(Round& round);
std::uint64_t play_coroutines(Round& round);
std::uint64_t play_arming(Round& round);
std::uint64_t play_via(Round& round);
std::uint64_t play_groups(Round& round);
std::uint64_t play_coarse(Round& round);
std::uint64_t play_spikes(Round& round);
std::uint64_t play_torrent(Round& round);

}  // namespace stress
