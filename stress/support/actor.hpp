#pragma once

#include <atomic>
#include <belfry/scheduler.hpp>
#include <cstdint>
#include <list>
#include <optional>
#include <utility>
#include <vector>

#include "support/random.hpp"
#include "support/record.hpp"

namespace stress {

/// Where actors find each other's timers. An entry stays after its timer has ended, so stale ids
/// get used too. The smaller the board, the more calls meet on one timer.
using Board = std::vector<std::atomic<Record*>>;

/// Calls a scheduler at random, and tells each timer's Record what it saw. One thread at a time
/// uses an actor.
class Actor {
 public:
  Actor(belfry::Scheduler& timers, Board& board, Random dice)
      : random(dice), timers_(timers), board_(board) {}

  /// Past, now, soon or, sometimes, far off.
  Duration any_delay();
  /// Mostly a one-shot. It ends by itself unless it is far off.
  Wish any_wish();

  /// Draws the clock, the call, the callable's size, and each option that ends no timer.
  /// The id is empty if the timer was refused.
  Timer add(Wish wish);
  /// Puts the timer on the board.
  void share(Timer timer);
  /// A timer from the board.
  std::optional<Timer> pick();

  belfry::CancelResult cancel(Timer timer);
  void cancel_and_wait(Timer timer);
  /// One of the resets, refresh or set_interval.
  void move(Timer timer);
  void refresh(Timer timer);
  void again(Timer self, belfry::Tick& tick);

  /// Cancels, moves or asks about a timer from the board. It never waits, so a callback may call
  /// it.
  void meddle();
  /// Any of the above, or now and then an `inspect` or a `trim`.
  void act();

  Random random;

 private:
  friend class Ledger;

  template <class Callable>
  belfry::TimerId submit(Record& record, Callable callable);
  belfry::Schedule any_schedule(Record& record);
  belfry::AnyTime time_in(Duration delay, bool on_steady_clock);
  belfry::AnyTime any_first_time(Record& record);
  template <class Call>
  void try_move(Timer timer, Target target, const Call& call, bool may_refuse = false);
  void saw_cancel(Timer timer, TimePoint began, belfry::CancelResult result);
  void ask(Timer timer);
  void inspect();

  belfry::Scheduler& timers_;
  Board& board_;
  std::list<Record> added_;
  std::vector<std::pair<Record*, Move>> moves_;
  std::vector<std::pair<Record*, Sighting>> sightings_;
  std::uint64_t calls_ = 0;
};

}  // namespace stress
