#pragma once

// The other ways to make a timer. Those that keep a Schedule take its delay from expect().

#include <array>
#include <belfry/belfry.hpp>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <stop_token>
#include <utility>

#include "peers/belfry.hpp"

namespace bench {

/// The largest callable that needs no allocation.
struct BelfryLarge : Belfry {
  static constexpr const char* name = "belfry_large";
  struct LargeCall : Call {
    std::array<std::uint64_t, 7> words;
  };
  static_assert(sizeof(LargeCall) == 64);

  void start(Timer& timer, Duration delay) {
    timer.id = scheduler().run_after(delay, LargeCall{{timer.probe}, {}});
  }
};

/// It runs at once, as a timer takes more memory when it has run.
struct BelfryRepeating : Belfry {
  static constexpr const char* name = "belfry_repeating";
  void start(Timer& timer, Duration delay) {
    timer.id = scheduler().after(0s).every(delay).run([] {});
  }
};

inline belfry::Executor make_executor() {
  return [](const belfry::Task& task) { task(); };
}

// Each of these sets one option of a Schedule. It has a name for each way of using that Schedule.
namespace option {

struct Coarse {
  static constexpr const char* when_new = "belfry_coarse_new";
  static constexpr const char* when_kept = "belfry_coarse";
  belfry::Schedule operator()(belfry::Schedule&& plain) const {
    return std::move(plain).coarse(10ms);
  }
};

struct Via {
  static constexpr const char* when_new = "belfry_via_new";
  static constexpr const char* when_kept = "belfry_via";
  belfry::Schedule operator()(belfry::Schedule&& plain) const {
    return std::move(plain).via(executor);
  }
  belfry::Executor executor = make_executor();
};

struct Guard {
  static constexpr const char* when_new = "belfry_guard_new";
  static constexpr const char* when_kept = "belfry_guard";
  belfry::Schedule operator()(belfry::Schedule&& plain) const {
    return std::move(plain).guard(owner);
  }
  std::shared_ptr<int> owner = std::make_shared<int>();
};

struct Label {
  static constexpr const char* when_new = "belfry_label_new";
  static constexpr const char* when_kept = "belfry_label";
  belfry::Schedule operator()(belfry::Schedule&& plain) const {
    return std::move(plain).label("request");
  }
};

struct Jitter {
  static constexpr const char* when_new = "belfry_jitter_new";
  static constexpr const char* when_kept = "belfry_jitter";
  belfry::Schedule operator()(belfry::Schedule&& plain) const {
    return std::move(plain).jitter(100ms);
  }
};

/// All the timers share one token, which is never stopped.
struct StopToken {
  static constexpr const char* when_new = "belfry_token_new";
  belfry::Schedule operator()(belfry::Schedule&& plain) const {
    return std::move(plain).stop_on(source.get_token());
  }
  std::stop_source source;
};

}  // namespace option

/// A new Schedule for each add.
template <class Option>
class BelfryNew : public Belfry {
 public:
  static constexpr const char* name = Option::when_new;
  void start(Timer& timer, Duration delay) {
    timer.id = option_(scheduler().after(delay)).run(Call{timer.probe});
  }

 private:
  Option option_;
};

/// One Schedule for all adds.
template <class Option>
class BelfryKept : public Belfry {
 public:
  static constexpr const char* name = Option::when_kept;
  void expect(Duration delay) { schedule_ = option_(scheduler().after(delay)); }
  void start(Timer& timer, Duration /*delay*/) { timer.id = schedule().run(Call{timer.probe}); }

 protected:
  [[nodiscard]] const belfry::Schedule& schedule() const { return *schedule_; }

 private:
  Option option_;
  std::optional<belfry::Schedule> schedule_;
};

/// Pushes a coarse one-shot back with `refresh`.
struct BelfryCoarseRefresh : BelfryKept<option::Coarse> {
  static constexpr const char* name = "belfry_coarse_refresh";
  void postpone(Timer& timer, Duration /*delay*/) { scheduler().refresh(timer.id); }
};

/// Pushes a coarse belfry::Timer back with `arm`.
struct BelfryCoarseArm : BelfryKept<option::Coarse> {
  static constexpr const char* name = "belfry_coarse_arm";
  struct Timer {
    Timer(BelfryCoarseArm& peer, Probe& target)
        : handle(peer.schedule().make_timer(Call{&target})) {}
    belfry::Timer handle;
  };

  void start(Timer& timer, Duration /*delay*/) { timer.handle.arm(); }
  void postpone(Timer& timer, Duration /*delay*/) { timer.handle.arm(); }
};

/// Each timer has a calendar with one date.
struct BelfryCalendar : Belfry {
  static constexpr const char* name = "belfry_calendar";
  struct OneDate {
    std::optional<belfry::WallTime> operator()(belfry::WallTime after) {
      if (std::exchange(asked, true)) return std::nullopt;
      return after + delay + 1ns;  // A calendar must give a later time, and the delay may be zero.
    }
    Duration delay;
    bool asked = false;
  };

  void start(Timer& timer, Duration delay) {
    timer.id = scheduler().calendar(OneDate{delay}).run(Call{timer.probe});
  }
};

/// A ScopedTimer is made for each add, and its destructor cancels.
struct BelfryScoped : Belfry {
  static constexpr const char* name = "belfry_scoped";
  struct Timer {
    Timer(Belfry& /*peer*/, Probe& target) : probe(&target) {}
    Probe* probe;
    std::optional<belfry::ScopedTimer> handle;
  };

  void start(Timer& timer, Duration delay) {
    timer.handle.emplace(scheduler().after(delay).run_scoped(Call{timer.probe}));
  }
  void cancel(Timer& timer) { timer.handle.reset(); }
};

/// A belfry::Timer, armed and disarmed.
struct BelfryTimer : Belfry {
  static constexpr const char* name = "belfry_timer";
  struct Timer {
    Timer(Belfry& peer, Probe& target) : handle(peer.scheduler().make_timer(Call{&target})) {}
    belfry::Timer handle;
  };

  void start(Timer& timer, Duration delay) { timer.handle.arm(delay); }
  void cancel(Timer& timer) { timer.handle.disarm(); }
};

/// Gives each run of timers a group, an executor and a Schedule with both, as a connection has.
class BelfryConnections : public Belfry {
 public:
  void expect(Duration delay) { delay_ = delay; }

 protected:
  struct alignas(64) Connection {
    Connection(belfry::Scheduler& timers, Duration delay)
        : group(timers), schedule(timers.after(delay).via(executor).in(group)) {}
    belfry::Executor executor = make_executor();
    belfry::TimerGroup group;
    belfry::Schedule schedule;
  };

  Connection& connection_for_new_timer() {
    if (made_++ % timers_a_connection == 0) connections_.emplace_back(scheduler(), delay_);
    return connections_.back();
  }

 private:
  /// Divides a producer's window, so that no two producers share a group.
  static constexpr std::size_t timers_a_connection = 256;

  Duration delay_{};
  std::size_t made_ = 0;
  std::deque<Connection> connections_;
};

/// One-shots with `via`, in a group, through the connection's Schedule.
struct BelfryGroup : BelfryConnections {
  static constexpr const char* name = "belfry_group";
  struct Timer : Belfry::Timer {
    Timer(BelfryGroup& peer, Probe& target)
        : Belfry::Timer(peer, target), connection(&peer.connection_for_new_timer()) {}
    Connection* connection;
  };

  void start(Timer& timer, Duration /*delay*/) {
    timer.id = timer.connection->schedule.run(Call{timer.probe});
  }
};

/// The same through a new Schedule for each add.
struct BelfryGroupNew : BelfryGroup {
  static constexpr const char* name = "belfry_group_new";
  void start(Timer& timer, Duration delay) {
    Connection& owner = *timer.connection;
    timer.id = scheduler().after(delay).via(owner.executor).in(owner.group).run(Call{timer.probe});
  }
};

/// A belfry::Timer with `via`, in a group.
struct BelfryGroupTimer : BelfryConnections {
  static constexpr const char* name = "belfry_group_timer";
  static constexpr bool timer_is_only_an_id = false;
  struct Timer {
    Timer(BelfryGroupTimer& peer, Probe& target)
        : handle(peer.connection_for_new_timer().schedule.make_timer(Call{&target})) {}
    belfry::Timer handle;
  };

  void start(Timer& timer, Duration /*delay*/) { timer.handle.arm(); }
};

}  // namespace bench
