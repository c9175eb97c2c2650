// A few moves of every kind overlap on a timer that is hours away. Its deadline and its interval
// must then be those of some order of them, with each counting from a moment of its own call, and
// those moments in that order. Every order is tried.

#include <algorithm>
#include <array>
#include <belfry/timer_service.hpp>
#include <vector>

#include "scenarios/round.hpp"
#include "scenarios/tickets.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

/// One timer, and the moves that meet on it.
class Contest {
 public:
  static constexpr std::size_t moves = 4;

  void begin(belfry::Scheduler& timers, Random& random) {
    const belfry::Schedule plan = random.one_in(2) ? timers.after(first) : timers.every(first);
    const auto too_early = [] { fail("no timer runs early"); };
    added_.began = Clock::now();
    if (random.one_in(2)) timer_ = plan.make_timer(too_early);
    id_ = timer_.arm() ? timer_.id() : plan.run(too_early);
    added_.ended = Clock::now();
  }

  /// Lengths differ by minutes, so the outcome shows which calls it came from.
  void move(belfry::Scheduler& timers, std::size_t index, Random& random) {
    Call& call = calls_.at(index);
    call.kind = random.pick({Kind::refresh, Kind::refresh, Kind::reset, Kind::reset_to_time,
                             Kind::interval_from_now, Kind::interval_from_start});
    call.arms = timer_.id() && random.one_in(2);
    call.length = first + 1min * (1U << index);
    call.began = Clock::now();
    const bool moved = make(call, timers);
    call.ended = Clock::now();
    require(moved, "a pending timer can be moved");
  }

  void audit(belfry::Scheduler& timers) const {
    const Span deadline = find_deadline(timers);
    require(timers.refresh(id_), "a pending timer can be moved");
    const Duration interval = std::chrono::ceil<std::chrono::minutes>(*timers.remaining(id_));

    std::array<std::size_t, moves> order{0, 1, 2, 3};
    do {
      if (gives(order, deadline, interval)) return;
    } while (std::ranges::next_permutation(order).found);
    fail("moves that overlap have the effect of some order of them");
  }

 private:
  static constexpr Duration first = 10 * far_off;

  enum class Kind { refresh, reset, reset_to_time, interval_from_now, interval_from_start };
  struct Call : Span {
    Kind kind;
    Duration length;
    /// In place of a reset.
    bool arms;
  };

  bool make(const Call& call, belfry::Scheduler& timers) {
    const TimePoint time = call.began + call.length;
    switch (call.kind) {
      case Kind::refresh:
        return timers.refresh(id_);
      case Kind::reset:
        return call.arms ? timer_.arm(call.length) : timers.reset(id_, call.length);
      case Kind::reset_to_time:
        return call.arms ? timer_.arm(time) : timers.reset(id_, time);
      case Kind::interval_from_now:
        return timers.set_interval(id_, call.length);
      default:
        return timers.set_interval(id_, call.length, belfry::From::start);
    }
  }

  /// It asks a few times, as a yield inside `remaining` blurs the answer.
  [[nodiscard]] Span find_deadline(const belfry::Scheduler& timers) const {
    Span deadline{TimePoint::min(), TimePoint::max()};
    for (int i = 0; i < 3; ++i) {
      const TimePoint asked = Clock::now();
      const std::optional<Duration> remaining = timers.remaining(id_);
      require(remaining.has_value(), "a pending timer has time remaining");
      deadline.began = std::max(deadline.began, asked + *remaining);
      deadline.ended = std::min(deadline.ended, Clock::now() + *remaining);
    }
    return deadline;
  }

  /// Plays the calls in that order. The deadline is `length` after some moment of `origin`.
  [[nodiscard]] bool gives(const std::array<std::size_t, moves>& order, Span deadline,
                           Duration final_interval) const {
    Span origin = added_;
    Duration length = first;
    Duration interval = first;
    TimePoint moment = added_.ended;
    for (const std::size_t index : order) {
      const Call& call = calls_[index];
      moment = std::max(moment, call.began);
      if (moment > call.ended) return false;
      if (call.kind == Kind::interval_from_start) {
        origin.ended = std::min(origin.ended, call.ended);
        length += call.length - interval;
      } else {
        origin = call.kind == Kind::reset_to_time ? Span{call.began, call.began}
                                                  : Span{moment, call.ended};
        length = call.kind == Kind::refresh ? interval : call.length;
      }
      if (call.kind >= Kind::interval_from_now) interval = call.length;
    }
    return interval == final_interval && origin.began + length <= deadline.ended &&
           origin.ended + length >= deadline.began;
  }

  belfry::Timer timer_;  // empty for a plain timer
  belfry::TimerId id_;
  Span added_;
  std::array<Call, moves> calls_{};
};

}  // namespace

std::uint64_t play_movers(Round& round) {
  belfry::TimerService timers(round.any_options());
  std::vector<Contest> contests(400);
  for (Contest& contest : contests) contest.begin(timers, round.random);

  Tickets tickets(contests.size(), Contest::moves);
  on_threads(round.threads, round.random, [&](unsigned /*index*/, Random& own) {
    while (const auto ticket = tickets.take()) {
      contests[ticket->timer].move(timers, ticket->call, own);
    }
  });
  for (const Contest& contest : contests) contest.audit(timers);
  return contests.size() * (Contest::moves + 2);
}

}  // namespace stress
