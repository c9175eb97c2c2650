#pragma once

#include <belfry/scheduler.hpp>
#include <cstdint>
#include <list>
#include <mutex>

#include "support/actor.hpp"
#include "support/random.hpp"

namespace stress {

/// The full oracle for one scheduler, all of whose timers are added through its actors.
class Ledger {
 public:
  Ledger(belfry::Scheduler& timers, Random& random);

  /// From any thread. The actor lives as long as the ledger.
  Actor& new_actor(Random& random);

  /// Says that a stop or a dropped Task may end timers unrun.
  void allow_vanishing() noexcept { may_vanish_ = true; }

  /// After a stop, when no thread acts any more.
  void saw_all_end();

  /// Call it when only callbacks still act. It cancels the timers that are far off, waits for the
  /// rest to end unaided, and audits every timer and the scheduler's counts. Returns the number of
  /// operations: calls and runs.
  std::uint64_t settle();

 private:
  void wait_for(Record& record);
  void audit_counts(const std::vector<Record*>& records) const;

  belfry::Scheduler& timers_;
  Board board_;
  bool may_vanish_ = false;
  std::mutex mutex_;
  std::list<Actor> actors_;
  Actor& own_;
};

}  // namespace stress
