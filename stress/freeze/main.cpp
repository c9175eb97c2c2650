// Lock-freedom: a producer is frozen inside one of the calls that the promise covers. Meanwhile two
// other threads use the victim's timers and its group, and a new earliest timer must wake the
// service and run.

#include <array>
#include <atomic>
#include <belfry/timer_service.hpp>
#include <cstdio>
#include <memory>
#include <thread>
#include <vector>

#include "freeze/freezer.hpp"
#include "support/tally.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

constexpr int freezes = 4'000;

/// In the order of Call.
constexpr std::array call_names{"",
                                "add",
                                "add of 64 bytes",
                                "add with a period",
                                "add with a guard",
                                "add with via",
                                "coarse add",
                                "cancel",
                                "reset",
                                "refresh",
                                "set_interval",
                                "arm",
                                "disarm",
                                "arm in a group",
                                "disarm in a group"};

class FreezeCheck {
 public:
  void run() {
    std::thread victim([this] { be_the_victim(); });
    std::array<int, call_names.size()> count{};
    for (int freeze = 1; freeze <= freezes; ++freeze) {
      ++count.at(static_cast<std::size_t>(Freezer::wait_until_frozen()));
      carry_on();
      done_ = freeze == freezes;
      Freezer::thaw();
      heartbeat();
    }
    victim.join();

    for (const belfry::TimerId id : victims_timers_) tally_.cancelled(timers_.cancel(id));
    tally_.settle();
    require_both_timers_work();
    timers_.stop();
    require_empty(timers_);
    for (std::size_t call = 1; call < count.size(); ++call) {
      std::printf("%4d freezes in %s\n", count[call], call_names[call]);
      require(count[call] > freezes / 200, "each call is frozen often");
    }
  }

 private:
  void be_the_victim() {
    Random random(1);
    Freezer freezer;
    grow_storage();
    while (!done_) {
      freezer.arm(random);
      while (!Freezer::fired()) {
        if (random.one_in(4)) {
          use_a_timer(random);
        } else {
          use_an_id(random);
        }
      }
    }
  }

  /// The promise leaves out a thread's first call, and one that has to grow storage.
  void grow_storage() {
    std::vector<belfry::TimerId> ids(1'000);
    for (belfry::TimerId& id : ids) id = timers_.run_every(far_off, [] {});
    for (const belfry::TimerId id : ids) timers_.cancel(id);
  }

  /// A short delay wakes the timer thread, and so may a far one, if it is the earliest.
  static belfry::Duration any_delay(Random& random) {
    return random.one_in(3) ? 1ns : far_off + random.up_to(far_off);
  }

  void use_an_id(Random& random) {
    belfry::TimerId& id = victims_timers_[random.below(victims_timers_.size())];
    const belfry::Duration delay = any_delay(random);
    if (!timers_.remaining(id)) {
      id = tally_.added(add(delay, random));
    } else if (random.one_in(2)) {
      tally_.cancelled(Freezer::inside(Call::cancel, [&] { return timers_.cancel(id); }));
    } else if (random.one_in(3)) {
      Freezer::inside(Call::reset, [&] { return timers_.reset(id, delay); });
    } else if (random.one_in(2)) {
      Freezer::inside(Call::refresh, [&] { return timers_.refresh(id); });
    } else {
      const auto from = random.pick({belfry::From::now, belfry::From::start});
      Freezer::inside(Call::set_interval, [&] { return timers_.set_interval(id, delay, from); });
    }
  }

  belfry::TimerId add(belfry::Duration delay, Random& random) {
    const Call call = random.pick({Call::add, Call::add_large, Call::add_repeating,
                                   Call::add_guarded, Call::add_via, Call::add_coarse});
    if (call == Call::add_large) {
      auto large = tally_.large_callback();
      return Freezer::inside(call, [&] { return timers_.run_after(delay, std::move(large)); });
    }
    Tally::Callback callback = tally_.callback();
    return Freezer::inside(call, [&] {
      if (call == Call::add) return timers_.run_after(delay, std::move(callback));
      return with_option(timers_.after(delay), call).run(std::move(callback));
    });
  }

  belfry::Schedule with_option(const belfry::Schedule& plan, Call call) const {
    if (call == Call::add_repeating) return plan.every(far_off).at_most(1);
    if (call == Call::add_guarded) return plan.guard(owner_);
    return call == Call::add_via ? plan.via(executor_) : plan.coarse(100us);
  }

  void use_a_timer(Random& random) {
    const bool in_group = random.one_in(2);
    belfry::Timer& timer = in_group ? member_ : loner_;
    const belfry::Duration delay = any_delay(random);
    if (random.one_in(2)) {
      Freezer::inside(in_group ? Call::arm_in_group : Call::arm, [&] { return timer.arm(delay); });
    } else {
      Freezer::inside(in_group ? Call::disarm_in_group : Call::disarm,
                      [&] { return timer.disarm(); });
    }
  }

  void require_both_timers_work() {
    for (belfry::Timer* const timer : {&loner_, &member_}) timer->disarm_and_wait();
    timer_runs_ = 0;
    for (belfry::Timer* const timer : {&loner_, &member_}) timer->arm();
    await("a Timer runs after its calls were frozen", [this] { return timer_runs_ == 2; });
  }

  /// What must work while the victim is frozen.
  void carry_on() {
    if (random_.one_in(2)) meddle();
    run_a_new_earliest_timer([] {});
    run_a_new_earliest_timer([this] { meddle(); });  // on a thread of the service
  }

  /// The victim may be in the middle of a call on any of its timers. A cancel frees that slot for
  /// the next add, unless the library holds it back.
  void meddle() {
    for (const belfry::TimerId id : victims_timers_) {
      if (random_.one_in(2)) timers_.reset(id, far_off - random_.up_to(10min));
      if (random_.one_in(4)) timers_.set_interval(id, far_off);
      if (random_.one_in(2)) tally_.cancelled(timers_.cancel(id));
    }
    for (belfry::Timer* const timer : {&loner_, &member_}) {
      if (random_.one_in(2)) timer->disarm();
      require(timer->arm(any_delay(random_)), "a Timer can be armed beside a frozen producer");
    }
    const belfry::Schedule plan = timers_.after(2 * far_off).in(group_);
    const belfry::TimerId own = tally_.added(plan.run(tally_.large_callback()));
    require(timers_.reset(own, far_off), "a timer can be moved beside a frozen producer");
    require(tally_.cancelled(timers_.cancel(own)) == belfry::CancelResult::cancelled,
            "a timer can be cancelled beside a frozen producer");
  }

  template <class Body>
  void run_a_new_earliest_timer(const Body& body) {
    const bool by_a_move = random_.one_in(3);
    const belfry::Duration delay = random_.up_to(20us);
    std::atomic<bool> ran{false};
    belfry::Schedule plan = timers_.after(by_a_move ? far_off : delay);
    if (random_.one_in(4)) plan = plan.coarse(100us);
    if (random_.one_in(4)) plan = plan.via(executor_);
    const belfry::TimerId id = plan.run([&] {
      body();
      ran = true;
    });
    if (by_a_move) timers_.reset(id, delay);
    await("a new earliest timer runs while a producer is frozen", [&] { return ran.load(); });
    timers_.cancel_and_wait(id);
  }

  Tally tally_;
  std::atomic<std::uint64_t> timer_runs_{0};
  const std::shared_ptr<int> owner_ = std::make_shared<int>();
  const belfry::Executor executor_{[](belfry::Task task) { task(); }};
  belfry::TimerService timers_{{.workers = 2}};
  belfry::TimerGroup group_{timers_};
  belfry::Timer loner_ = timers_.make_timer([this] { ++timer_runs_; });
  belfry::Timer member_ = timers_.after(0s).in(group_).guard(owner_).via(executor_).make_timer(
      [this] { ++timer_runs_; });
  /// The victim's while it runs, and the others' while it is frozen.
  std::array<belfry::TimerId, 3> victims_timers_;
  Random random_{2};
  std::atomic<bool> done_{false};
};

}  // namespace
}  // namespace stress

int main() {
  const stress::Watchdog watchdog;
  stress::FreezeCheck().run();
}
