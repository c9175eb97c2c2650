#pragma once

// The other ways to make a timer. Those that keep a Schedule take its delay from expect().

#include <array>
#include <belfry/belfry.hpp>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "peers/belfry.hpp"

namespace bench {

/// A capture with a destructor. It owns nothing, so the figure leaves out reference counting.
struct BelfryDestructor : Belfry {
  static constexpr const char* name = "belfry_destructor";
  void start(Timer& timer, Duration delay) {
    timer.id = scheduler().run_after(
        delay, [probe = timer.probe, owner = std::shared_ptr<void>()] { probe->fire(); });
  }
};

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

/// A new Schedule for each add.
struct BelfrySchedule : Belfry {
  static constexpr const char* name = "belfry_schedule";
  void start(Timer& timer, Duration delay) {
    timer.id = scheduler().after(delay).run(Call{timer.probe});
  }
};

class BelfryCoarse : public Belfry {
 public:
  static constexpr const char* name = "belfry_coarse";
  void expect(Duration delay) { schedule_ = scheduler().after(delay).coarse(10ms); }
  void start(Timer& timer, Duration /*delay*/) { timer.id = schedule_->run(Call{timer.probe}); }

 private:
  std::optional<belfry::Schedule> schedule_;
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
  const belfry::Schedule& schedule_for_new_timer() {
    if (made_++ % timers_a_connection == 0) connections_.emplace_back(scheduler(), delay_);
    return connections_.back().schedule;
  }

 private:
  /// Divides a producer's window, so that no two producers share a group.
  static constexpr std::size_t timers_a_connection = 256;

  struct alignas(64) Connection {
    Connection(belfry::Scheduler& timers, Duration delay)
        : group(timers),
          schedule(timers.after(delay).via([](const belfry::Task& task) { task(); }).in(group)) {}
    belfry::TimerGroup group;
    belfry::Schedule schedule;
  };

  Duration delay_{};
  std::size_t made_ = 0;
  std::deque<Connection> connections_;
};

/// One-shots with `via`, in a group.
struct BelfryGroup : BelfryConnections {
  static constexpr const char* name = "belfry_group";
  struct Timer : Belfry::Timer {
    Timer(BelfryGroup& peer, Probe& target)
        : Belfry::Timer(peer, target), schedule(&peer.schedule_for_new_timer()) {}
    const belfry::Schedule* schedule;
  };

  void start(Timer& timer, Duration /*delay*/) {
    timer.id = timer.schedule->run(Call{timer.probe});
  }
};

/// A belfry::Timer with `via`, in a group.
struct BelfryGroupTimer : BelfryConnections {
  static constexpr const char* name = "belfry_group_timer";
  static constexpr bool timer_is_only_an_id = false;
  struct Timer {
    Timer(BelfryGroupTimer& peer, Probe& target)
        : handle(peer.schedule_for_new_timer().make_timer(Call{&target})) {}
    belfry::Timer handle;
  };

  void start(Timer& timer, Duration /*delay*/) { timer.handle.arm(); }
};

}  // namespace bench
