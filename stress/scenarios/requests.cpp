// A stop request meets the add that listens for it, and nothing follows. The request can reach the
// timer before that add has returned, which must strand neither a sleeper nor the next timer to
// take the slot.

#include <atomic>
#include <belfry/timer_service.hpp>
#include <stop_token>
#include <vector>

#include "scenarios/round.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"
#include "test/support/coroutine.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

constexpr const char* promise = "a stop request ends its timer, and delays no other";

belfry::test::Coroutine sleep_until_requested(
    belfry::Scheduler& timers, std::stop_token token,
    [[maybe_unused]] Tally::Callback alive_until_resumed) {
  belfry::Sleep sleep = timers.sleep_for(far_off, token);
  const bool elapsed = co_await sleep;
  require(!elapsed, "a sleep that was stopped gives false");
}

class RequestRace {
 public:
  explicit RequestRace(Round& round) : round_(round), timers_(round.any_options()) {
    // The timer thread sleeps until this one, so a later add does not wake it by the way.
    timers_.run_after(Duration{far_off} / 2, [] { fail("no timer runs early"); });
  }

  std::uint64_t play() {
    on_threads(2, round_.random, [this](unsigned index, Random& own) {
      if (index == 0) return add_each(own);
      request_each(own);
    });
    tally_.settle();
    return 2 * sources_.size();
  }

 private:
  void add_each(Random& random) {
    for (const std::stop_source& source : sources_) {
      const std::size_t turn = ++adds_begun_;
      spin_for(random.up_to(3us));
      if (random.one_in(2)) {
        sleep_until_requested(timers_, source.get_token(), tally_.callback());
      } else {
        timers_.after(far_off).stop_on(source.get_token()).run(tally_.callback(far_off));
      }
      await(promise, [&] { return requests_done_ == turn && tally_.alive() == 0; });
      heartbeat();
    }
  }

  void request_each(Random& random) {
    for (std::stop_source& source : sources_) {
      await(promise, [&] { return adds_begun_ > requests_done_; });
      spin_for(random.up_to(random.pick<Duration>({3us, 30us})));
      source.request_stop();
      if (random.one_in(2)) tally_.added(timers_.post(tally_.callback()));
      ++requests_done_;
    }
  }

  Round& round_;
  Tally tally_;
  belfry::TimerService timers_;
  std::vector<std::stop_source> sources_{100};
  std::atomic<std::size_t> adds_begun_{0};
  std::atomic<std::size_t> requests_done_{0};
};

}  // namespace

std::uint64_t play_requests(Round& round) { return RequestRace(round).play(); }

}  // namespace stress
