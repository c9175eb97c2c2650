#include "support/arm_history.hpp"

#include <algorithm>

#include "support/tally.hpp"
#include "support/verdict.hpp"

namespace stress {

using belfry::CancelResult;
using std::ranges::any_of;
using std::ranges::none_of;

void ArmHistory::audit() const {
  for (std::size_t run = 0; run < runs.size(); ++run) audit_run(run);
  for (const Disarm& disarm : disarms) audit_disarm(disarm);
  audit_last_move();

  const auto taken = std::ranges::count(disarms, CancelResult::cancelled, &Disarm::result);
  require(static_cast<std::size_t>(taken) + (repeats ? 0 : runs.size()) <= arms,
          "an arm gives one run, or one disarm that says cancelled");
  for (const Span& refusal : refusals) {
    require(maybe_disarmed(refusal), "Tick::again is false only after a disarm");
  }
  if (found_far_off) require_far_move(moves, *found_far_off);
}

// A run starts after its deadline, so all that had returned by then came before its start.
void ArmHistory::audit_run(std::size_t index) const {
  const Run& run = runs[index];
  const TimePoint start = index == 0 ? run.deadline : std::max(run.deadline, runs[index - 1].left);
  const TimePoint moment = last_certain_start(moves, start);

  TimePoint unused_since = index == 0 || repeats ? TimePoint::min() : runs[index - 1].deadline;
  for (const Disarm& disarm : disarms) {
    const bool left_no_run = disarm.waited || disarm.result != CancelResult::running;
    const bool came_first = disarm.ended < (left_no_run ? run.left : start);
    if (came_first) unused_since = std::max(unused_since, disarm.began);
  }

  const auto causes = overlapping(moves, {std::max(moment, unused_since), run.entered});
  require(!causes.empty(), "each run of a Timer follows an arm that nothing took away");
  require(any_of(causes, [&](const Move& move) { return move.floor(moment) <= run.deadline; }),
          "no run of a Timer starts before its deadline");
}

// Of any other, a later one may have come first.
void ArmHistory::audit_last_move() const {
  const Span since{last_certain_start(moves, TimePoint::max()), TimePoint::max()};
  if (moves.empty() || maybe_disarmed(since)) return;
  const auto ran = [&](const Move& move) {
    return !runs.empty() && move.floor(since.began) <= runs.back().deadline;
  };
  require(any_of(overlapping(moves, since), ran), "every arm is followed by a run");
}

void ArmHistory::audit_disarm(const Disarm& disarm) const {
  const auto spans_it = [&](const Run& run) {
    return run.entered < disarm.began && disarm.ended < run.left;
  };
  if (disarm.waited) require(none_of(runs, spans_it), "disarm_and_wait waits for the run");
  if (disarm.result == CancelResult::running) {
    return require(!runs.empty() && runs[0].deadline <= disarm.ended,
                   "a disarm that says running has met a run");
  }
  require(none_of(runs, spans_it), "a disarm during a run says running");
  if (disarm.result == CancelResult::cancelled) {
    require(any_of(moves, [&](const Move& move) { return maybe_in_force(move, disarm); }),
            "a disarm that says cancelled has taken a run away");
  } else {
    require(none_of(moves, [&](const Move& move) { return surely_in_force(move, disarm); }),
            "a disarm says gone only of an idle Timer");
  }
}

bool ArmHistory::maybe_in_force(const Move& move, const Disarm& disarm) const {
  const auto ran = [&](const Run& run) {
    return move.ended < run.deadline && run.entered < disarm.began;
  };
  const auto took_it = [&](const Disarm& other) {
    return move.ended < other.began && other.ended < disarm.began;
  };
  return move.began <= disarm.ended && (repeats || none_of(runs, ran)) && none_of(disarms, took_it);
}

bool ArmHistory::surely_in_force(const Move& move, const Disarm& disarm) const {
  const auto maybe_ran = [&](const Run& run) {
    return move.began <= run.entered && run.deadline <= disarm.ended;
  };
  return move.ended < disarm.began && (repeats || none_of(runs, maybe_ran)) &&
         !maybe_disarmed({move.began, disarm.ended});
}

bool ArmHistory::maybe_disarmed(Span during) const {
  return any_of(disarms, [&](const Disarm& disarm) {
    return disarm.result != CancelResult::gone && disarm.began <= during.ended &&
           disarm.ended >= during.began;
  });
}

}  // namespace stress
