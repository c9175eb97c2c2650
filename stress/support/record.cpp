#include "support/record.hpp"

#include <algorithm>
#include <exception>

#include "support/verdict.hpp"

namespace stress {

using belfry::CancelResult;
using std::memory_order_relaxed;

void Record::run(belfry::Tick& tick) {
  const TimePoint entered = Clock::now();
  const std::uint64_t phase = phase_.fetch_add(1, memory_order_relaxed);
  require(phase % 2 == 0, "a timer never runs twice at once");
  require(!buried_, "no run starts after the callable is destroyed");
  require(phase / 2 < allowed_runs_.load(memory_order_relaxed), "no run starts after a cancel");
  require(entered >= tick.deadline(), "no callback starts before Tick::deadline");
  require(tick.count() == runs_.size() + 1, "Tick::count counts the runs");
  id_seen_by_runs_ = tick.id();

  std::exception_ptr error;
  try {
    if (wish.on_run) wish.on_run({this, tick.id()}, tick);
  } catch (...) {
    error = std::current_exception();
  }
  runs_.push_back({tick.deadline(), entered, Clock::now()});
  phase_.fetch_add(1, memory_order_relaxed);
  if (error) std::rethrow_exception(error);
}

void Record::destroy() noexcept {
  require(phase_.load(memory_order_relaxed) % 2 == 0, "no callable is destroyed during its run");
  if (wish.on_destruction && !runs_.empty()) wish.on_destruction({this, id_seen_by_runs_});
  buried_ = true;
  require(destructions_.fetch_add(1, std::memory_order_release) == 0,
          "each callable is destroyed once");
}

void Record::saw_cancel(CancelResult result) {
  if (result == CancelResult::running) {
    // That run may not have reached the callback yet.
    allow_no_more_than(phase_.load(memory_order_relaxed) / 2 + 1);
    told_running_.store(true, memory_order_relaxed);
  } else {
    require_at_rest();
  }
  if (result == CancelResult::cancelled) {
    require(!cancelled_.exchange(true, memory_order_relaxed), "only one cancel says cancelled");
    require(buried_, "a cancel that says cancelled has destroyed the callable");
  }
  closed_.store(true, std::memory_order_release);
}

void Record::saw_end() {
  require_at_rest();
  require(buried_, "the callable is destroyed when a waiting call returns");
  if (wish.on_end_seen) wish.on_end_seen();
  closed_.store(true, std::memory_order_release);
}

void Record::require_at_rest() {
  const std::uint64_t phase = phase_.load(memory_order_relaxed);
  require(phase % 2 == 0, "no run is in progress once a call has said so");
  require(runs_.size() == phase / 2, "what the runs did is visible after the end");
  allow_no_more_than(phase / 2);
}

void Record::allow_no_more_than(std::uint64_t runs) noexcept {
  std::uint64_t allowed = allowed_runs_.load(memory_order_relaxed);
  while (runs < allowed &&
         !allowed_runs_.compare_exchange_weak(allowed, runs, memory_order_relaxed)) {
  }
}

void Record::audit(bool may_vanish) const {
  require(destructions_ == 1, "each callable is destroyed once");
  require(runs() <= allowed_runs_, "no run starts after a cancel");
  if (!id) return require(runs_.empty(), "a refused timer never runs");
  require(runs_.empty() || id_seen_by_runs_ == id, "Tick::id is the id that the add gave");

  const std::uint64_t most = repeats() ? wish.at_most : 1;
  require(most == 0 || runs() + (cancelled() ? 1 : 0) <= most,
          "a timer ends once: by its last run or by a cancel");
  const bool ended_unseen = may_vanish || severed();
  const bool cut_short = ended_unseen || cancelled() || (repeats() && told_running_);
  require(cut_short || runs() >= most, "a timer that nothing ended has all its runs");
  require(ended_unseen || !told_running_ || runs() > 0, "a cancel that says running has met a run");

  for (std::size_t run = 0; run < runs(); ++run) audit_not_early(run);
  // A repeating timer's first run may have been dropped.
  if (runs() > 0 && has_exact_deadline(0) && !(repeats() && may_vanish)) audit_first_deadline();
  audit_sightings(may_vanish);
  if (found_far_off) require_far_move(moves, *found_far_off);
}

/// Every move that returned before this came before the start of that run.
TimePoint Record::earliest_start(std::size_t run) const {
  if (!repeats()) return TimePoint::max();
  const TimePoint after_previous = run == 0 ? TimePoint::min() : runs_[run - 1].left;
  return on_steady_clock ? std::max(after_previous, runs_[run].deadline) : after_previous;
}

/// The move that set the run's deadline took effect within this.
Span Record::when_set(std::size_t run) const {
  return {std::max(last_certain_start(moves, earliest_start(run)), moves[0].began),
          runs_[run].entered};
}

/// Whether the run certainly waited on the steady clock, so that its Tick converted nothing.
bool Record::has_exact_deadline(std::size_t run) const {
  const auto leaves = [](const Move& move) { return move.target.leaves_steady_clock; };
  return on_steady_clock && std::ranges::none_of(overlapping(moves, when_set(run)), leaves);
}

void Record::audit_not_early(std::size_t run) const {
  const Span set = when_set(run);
  const auto explains_it = [&](const Move& move) { return explains(move, set.began, run); };
  require(std::ranges::any_of(overlapping(moves, set), explains_it),
          "no callback starts before its deadline");
}

void Record::audit_first_deadline() const {
  const Move last = std::ranges::max(overlapping(moves, when_set(0)), {}, &Move::ceiling);
  require(runs_[0].deadline <= last.ceiling() + leeway, "no deadline is later than it was set");
}

/// Each run that certainly followed the move has put the deadline a period further.
bool Record::explains(const Move& move, TimePoint moment, std::size_t run) const {
  const bool is_the_add = move.began == moves[0].began;
  TimePoint floor = move.floor(moment);
  for (std::size_t earlier = 0; earlier < run; ++earlier) {
    if (is_the_add || move.ended < earliest_start(earlier)) floor += wish.period;
  }
  return runs_[run].deadline >= floor;
}

// So a move may not be refused, nor `remaining` be empty, for a passing reason.
void Record::audit_sightings(bool may_vanish) const {
  if (may_vanish) return;  // a stop refuses moves before it has ended the timer
  TimePoint over = TimePoint::max();
  for (const Sighting& sighting : sightings) {
    if (!sighting.run_ahead) over = std::min(over, sighting.ended);
  }
  for (const Sighting& sighting : sightings) {
    require(!sighting.run_ahead || sighting.began <= over, "once no run is ahead, none ever is");
  }
  require(runs_.empty() || !has_exact_deadline(runs() - 1) || runs_.back().deadline <= over,
          "no run comes due once a call has said that none is ahead");
}

}  // namespace stress
