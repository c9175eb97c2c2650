#include "support/ledger.hpp"

#include <vector>

#include "support/tally.hpp"
#include "support/verdict.hpp"
#include "support/watchdog.hpp"

namespace stress {

Ledger::Ledger(belfry::Scheduler& timers, Random& random)
    : timers_(timers), board_(random.pick({1U, 4U, 32U, 512U})), own_(new_actor(random)) {}

Actor& Ledger::new_actor(Random& random) {
  const std::lock_guard lock(mutex_);
  return actors_.emplace_back(timers_, board_, random.split());
}

void Ledger::saw_all_end() {
  for (Actor& actor : actors_) {
    for (Record& record : actor.added_) record.saw_end();
  }
}

std::uint64_t Ledger::settle() {
  std::vector<Record*> records;
  for (Actor& actor : actors_) {
    for (Record& record : actor.added_) records.push_back(&record);
  }
  for (Record* record : records) wait_for(*record);

  std::uint64_t operations = 0;
  for (const Actor& actor : actors_) {
    operations += actor.calls_;
    for (const auto& [record, move] : actor.moves_) record->moves.push_back(move);
    for (const auto& [record, sighting] : actor.sightings_) record->sightings.push_back(sighting);
  }
  for (const Record* record : records) {
    record->audit(may_vanish_);
    operations += record->runs();
  }
  audit_counts(records);
  return operations;
}

// `remaining` only reads, so it cannot make up for a lost command or wake-up.
void Ledger::wait_for(Record& record) {
  await("every timer that is due runs and ends", [&] {
    if (record.destroyed()) return true;
    const TimePoint asked = Clock::now();
    if (timers_.remaining(record.id) > Duration{far_off} / 2) {
      record.found_far_off = asked;
      own_.cancel({&record, record.id});
    }
    return false;
  });
  heartbeat();
}

void Ledger::audit_counts(const std::vector<Record*>& records) const {
  std::uint64_t accepted = 0;
  std::uint64_t refused_untied = 0;  // a stopped token refuses too, but that is not `rejected`
  std::uint64_t runs = 0;
  std::uint64_t one_shots_run = 0;
  std::uint64_t cancelled = 0;
  for (const Record* record : records) {
    if (record->id) ++accepted;
    if (!record->id && !record->severed()) ++refused_untied;
    if (!record->repeats()) one_shots_run += record->runs();
    if (record->cancelled()) ++cancelled;
    runs += record->runs();
  }
  require_empty(timers_);
  const belfry::Stats stats = timers_.stats();
  require(stats.added == accepted, "Stats::added counts the accepted timers");
  require(stats.rejected >= refused_untied && stats.rejected <= records.size() - accepted,
          "Stats::rejected counts the refused timers");
  require(stats.runs == runs && stats.lateness.count() == runs, "Stats counts every run once");
  require(stats.finished >= one_shots_run, "a one-shot that ran is finished");
  require(stats.cancelled >= cancelled, "a cancelled timer is counted so");
}

}  // namespace stress
