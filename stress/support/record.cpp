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
  const bool cut_short = may_vanish || wish.tie || cancelled() || (repeats() && closed());
  require(cut_short || runs() >= most, "a timer that nothing ended has all its runs");

  for (std::size_t run = 0; run < runs(); ++run) audit_deadline(run);
  if (found_far_off) {
    const auto latest = maybe_latest(*found_far_off, TimePoint::max());
    require(std::ranges::any_of(latest, &Move::maybe_far_off), "a move to an earlier time holds");
  }
}

// A run won its start after the one before it left, and before it entered. A one-shot's came after
// every move that returned true.
void Record::audit_deadline(std::size_t run) const {
  const TimePoint after_previous = run == 0 ? TimePoint::min() : runs_[run - 1].left;
  const auto latest = repeats() ? maybe_latest(after_previous, runs_[run].entered)
                                : maybe_latest(TimePoint::max(), TimePoint::max());
  TimePoint floor = std::ranges::min(latest, {}, &Move::floor).floor;
  if (moves.size() == 1) floor += wish.period * static_cast<Duration::rep>(run);
  require(runs_[run].deadline >= floor, "no callback starts before its deadline");
}

/// The moves that may have been the latest at some moment from `from` to `to`.
std::vector<Move> Record::maybe_latest(TimePoint from, TimePoint to) const {
  TimePoint superseded_before = TimePoint::min();
  for (const Move& move : moves) {
    if (move.ended < from) superseded_before = std::max(superseded_before, move.began);
  }
  std::vector<Move> latest;
  for (const Move& move : moves) {
    if (move.began <= to && move.ended >= superseded_before) latest.push_back(move);
  }
  return latest;
}

}  // namespace stress
