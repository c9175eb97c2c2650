// TimerGroups are closed and destroyed while threads and their own members add to them.

#include <array>
#include <atomic>
#include <belfry/timer_service.hpp>
#include <deque>
#include <optional>
#include <vector>

#include "scenarios/round.hpp"
#include "scenarios/tickets.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

constexpr const char* none_escapes = "an add that races a close is cancelled or refused";

/// A group whose members the crowd also cancels and moves.
class Flock {
 public:
  explicit Flock(belfry::Scheduler& timers) : group_(timers) {}

  void add(Actor& actor) {
    Wish wish = actor.any_wish();
    wish.tie = [this](const belfry::Schedule& plan) { return plan.in(group_); };
    wish.severed = [this] { return closing_.load(std::memory_order_relaxed); };
    wish.on_run = [random = actor.random.split()](Timer, belfry::Tick&) mutable { linger(random); };
    const bool closed = closed_.load(std::memory_order_acquire);
    const Timer timer = actor.add(std::move(wish));
    require(!closed || !timer.id, "a closed group refuses the add");
    recent_[actor.random.below(recent_.size())].store(timer.record, std::memory_order_release);
    actor.share(timer);
  }

  void close(Random& random) {
    std::vector<Record*> members;
    for (const std::atomic<Record*>& entry : recent_) {
      if (Record* const member = entry.load(std::memory_order_acquire)) members.push_back(member);
    }
    closing_.store(true, std::memory_order_relaxed);
    if (random.one_in(2)) {
      group_.close();
    } else {
      group_.close_and_wait();
      for (Record* const member : members) member->saw_end();
    }
    closed_.store(true, std::memory_order_release);
  }

  /// Before the ledger cancels what is far off.
  void audit() const {
    if (closed_) await(none_escapes, [this] { return group_.size() == 0; });
  }

  [[nodiscard]] std::size_t size() const { return group_.size(); }

 private:
  belfry::TimerGroup group_;
  std::array<std::atomic<Record*>, 8> recent_{};
  std::atomic<bool> closing_{false};
  std::atomic<bool> closed_{false};
};

std::uint64_t close_under_a_crowd(Round& round, belfry::Scheduler& timers) {
  constexpr std::size_t adds_per_close = 12;
  std::deque<Flock> flocks;
  while (flocks.size() < 64) flocks.emplace_back(timers);
  std::atomic<std::size_t> adds{0};
  Ledger ledger(timers, round.random);

  // The crowd moves through the groups together, so that each close meets adds.
  round.crowd(ledger, [&](Actor& actor) {
    if (!actor.random.one_in(4)) return actor.act();
    const std::size_t turn = adds.fetch_add(1, std::memory_order_relaxed);
    Flock& flock = flocks[turn / adds_per_close % flocks.size()];
    if (turn % adds_per_close > 6 && actor.random.one_in(3)) return flock.close(actor.random);
    flock.add(actor);
  });
  for (const Flock& flock : flocks) flock.audit();
  const std::uint64_t operations = ledger.settle();
  for (const Flock& flock : flocks) {
    await("a timer that ends leaves its group", [&] { return flock.size() == 0; });
  }
  return operations;
}

/// A member that adds itself again in each run.
struct Phoenix {
  static void rise(const belfry::Schedule& plan, Tally& tally) {
    plan.run(Phoenix{plan, tally, tally.callback()});
  }
  void operator()() const { rise(plan, tally); }

  const belfry::Schedule& plan;
  Tally& tally;
  Tally::Callback alive;
};

/// Nobody else knows its members, so each one that ends was ended by the group.
class Secluded {
 public:
  static constexpr std::size_t founders = 3;

  Secluded(belfry::Scheduler& timers, Random& random)
      : group_(timers), later_(timers.after(far_off).in(*group_)), soon_(later_.after(100us)) {
    for (std::size_t i = 0; i < founders; ++i) add();
    if (random.one_in(2)) Phoenix::rise(soon_, phoenixes_);
  }

  void add() { members_.added(later_.run(members_.callback(far_off))); }

  void end(Random& random) {
    if (random.one_in(2)) counted_ = group_->close();
    group_.reset();
    require(phoenixes_.alive() == 0, "a member that adds itself again cannot escape its group");
  }

  /// Returns the number of members.
  [[nodiscard]] std::uint64_t audit() const {
    require(members_.alive() == 0, none_escapes);
    require(!counted_ || (*counted_ >= founders && *counted_ <= members_.accepted() + 2),
            "close counts the members that it cancelled");  // and a phoenix, and its heir
    return members_.accepted();
  }

 private:
  Tally members_;
  Tally phoenixes_;
  std::optional<belfry::TimerGroup> group_;
  belfry::Schedule later_;
  belfry::Schedule soon_;
  std::optional<std::size_t> counted_;
};

std::uint64_t destroy_under_adds(Round& round, belfry::Scheduler& timers) {
  std::deque<Secluded> groups;
  while (groups.size() < 48) groups.emplace_back(timers, round.random);
  Tickets tickets(groups.size(), 4);
  on_threads(round.threads, round.random, [&](unsigned /*index*/, Random& own) {
    while (const auto ticket = tickets.take()) {
      Secluded& group = groups[ticket->timer];
      if (ticket->call == 1) {
        group.end(own);
      } else {
        group.add();
      }
    }
  });
  std::uint64_t members = 0;
  for (const Secluded& group : groups) members += group.audit();
  require_empty(timers);
  return 2 * members;
}

}  // namespace

std::uint64_t play_groups(Round& round) {
  belfry::TimerService timers(round.any_options());
  return round.random.pick({close_under_a_crowd, destroy_under_adds})(round, timers);
}

}  // namespace stress
