// Lock-freedom: a producer is frozen inside add, cancel or reset. Meanwhile two other threads add,
// cancel and move timers, the victim's too, and a new earliest timer must wake the service and run.

#include <algorithm>
#include <array>
#include <atomic>
#include <belfry/timer_service.hpp>
#include <cstdio>
#include <thread>

#include "freeze/freezer.hpp"
#include "support/tally.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

constexpr int freezes = 4'000;

class FreezeCheck {
 public:
  void run() {
    std::thread victim([this] { be_the_victim(); });
    std::array<int, 4> count{};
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
    require_empty(timers_);
    std::printf("%d freezes: %d in add, %d in cancel, %d in reset\n", freezes, count[1], count[2],
                count[3]);
    require(std::min({count[1], count[2], count[3]}) > freezes / 20, "each call is frozen often");
  }

 private:
  void be_the_victim() {
    Random random(1);
    Freezer freezer;
    // A thread's first call may allocate, and is not covered by the promise.
    tally_.added(timers_.post(tally_.callback()));
    while (!done_) {
      freezer.arm(random);
      while (!Freezer::fired()) make_a_call(random);
    }
  }

  /// A delay of zero rings for the timer thread, and so may a far one, if it is the earliest.
  void make_a_call(Random& random) {
    belfry::TimerId& id = victims_timers_[random.below(victims_timers_.size())];
    const belfry::Duration delay = random.one_in(3) ? 0ns : far_off + random.up_to(far_off);
    if (!timers_.remaining(id)) {
      Tally::Callback callback = tally_.callback();
      id = tally_.added(Freezer::inside(
          Call::add, [&] { return timers_.run_after(delay, std::move(callback)); }));
    } else if (random.one_in(2)) {
      tally_.cancelled(Freezer::inside(Call::cancel, [&] { return timers_.cancel(id); }));
    } else {
      Freezer::inside(Call::reset, [&] { return timers_.reset(id, delay); });
    }
  }

  /// What must work while the victim is frozen.
  void carry_on() {
    if (random_.one_in(2)) meddle();
    run_a_new_earliest_timer([] {});
    run_a_new_earliest_timer([this] { meddle(); });  // on a worker
  }

  /// The victim may be in the middle of a call on any of its timers. A cancel frees that slot for
  /// the next add, unless the library holds it back.
  void meddle() {
    for (const belfry::TimerId id : victims_timers_) {
      if (random_.one_in(2)) timers_.reset(id, far_off - random_.up_to(10min));
      if (random_.one_in(2)) tally_.cancelled(timers_.cancel(id));
    }
    const belfry::TimerId own = tally_.added(timers_.run_after(2 * far_off, tally_.callback()));
    require(timers_.reset(own, far_off), "a timer can be moved beside a frozen producer");
    require(tally_.cancelled(timers_.cancel(own)) == belfry::CancelResult::cancelled,
            "a timer can be cancelled beside a frozen producer");
  }

  template <class Body>
  void run_a_new_earliest_timer(const Body& body) {
    const bool by_a_move = random_.one_in(3);
    const belfry::Duration delay = random_.up_to(20us);
    std::atomic<bool> ran{false};
    const belfry::TimerId id = timers_.run_after(by_a_move ? far_off : delay, [&] {
      body();
      ran = true;
    });
    if (by_a_move) timers_.reset(id, delay);
    await("a new earliest timer runs while a producer is frozen", [&] { return ran.load(); });
    timers_.cancel_and_wait(id);
  }

  Tally tally_;
  belfry::TimerService timers_{{.workers = 2}};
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
