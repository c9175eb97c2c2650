// Waiters that sleep until a run ends. A wake-up that is lost leaves every thread blocked.

#include <belfry/timer_loop.hpp>
#include <chrono>
#include <cstdint>

#include "cases/search.hpp"
#include "cases/service.hpp"
#include "cases/witness.hpp"
#include "engine/waiters.hpp"

namespace model {
namespace {

// A one-shot's slot is freed by a plain store, which the waiter's fence must make visible.
void wait_against_last_run() {
  Witness timer;
  belfry::TimerLoop loop(options());
  const belfry::TimerId id = loop.post(timer.callback());
  together(take_one(loop), [&] {
    loop.cancel_and_wait(id);
    require(timer.destroyed(), "a wait returns after the callable is destroyed");
  });
}

TEST(Waits, AgainstLastRun) { check_all<wait_against_last_run>(2); }

// A waiter stalls on its way to sleep. Meanwhile it is woken, and a waiter for the slot's next
// timer flags the word again. That one is not woken until the first is back.
void stalled_waiter_against_later_one() {
  using belfry::detail::Waiters;
  constexpr belfry::detail::SlotIndex slot{1};
  belfry::detail::WaitWords words;
  words.reserve(slot);
  Waiters waiters(words);
  Word timers_ended(0);
  const auto wait_for_ends = [&](std::uint64_t count) {
    const auto is_over = [&] {
      return timers_ended.load(std::memory_order_seq_cst, true, Place()) >= count;
    };
    Waiters::Wait wait(waiters, slot);
    while (!wait.sleep_unless(is_over, std::chrono::hours{1})) {
    }
  };
  const auto end_timer = [&] {
    timers_ended.update(Word::Update::add, 1, std::memory_order_release, Place());
    waiters.notify(slot);
  };
  together(
      [&] {
        wait_for_ends(1);
        end_timer();
      },
      [&] {
        end_timer();
        wait_for_ends(2);
      });
}

TEST(Waits, StalledWaiterAgainstLaterOne) { check_all<stalled_waiter_against_later_one>(2); }

}  // namespace
}  // namespace model
