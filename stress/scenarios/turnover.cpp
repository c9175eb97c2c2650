// Threads come and go under a service, and services under a thread. What a thread keeps for a
// scheduler must go back when either ends, and work until the thread's very last call.

#include <pthread.h>

#include <atomic>
#include <belfry/timer_service.hpp>
#include <functional>
#include <thread>

#include "scenarios/round.hpp"
#include "support/threads.hpp"
#include "support/verdict.hpp"

namespace stress {
namespace {

void act_briefly(Actor& actor) {
  for (int calls = actor.random.below(12); calls > 0; --calls) actor.act();
}

struct ActsAtThreadExit {
  ~ActsAtThreadExit() {
    if (actor != nullptr) act_briefly(*actor);
  }
  Actor* actor = nullptr;
};

/// Acts from a pthread key's destructor, which runs after those of thread_local objects.
void act_after_thread_locals(Actor& actor) {
  static const pthread_key_t key = [] {
    pthread_key_t made{};
    const auto destructor = [](void* value) { act_briefly(*static_cast<Actor*>(value)); };
    require(pthread_key_create(&made, destructor) == 0, "the check can make a pthread key");
    return made;
  }();
  pthread_setspecific(key, &actor);
}

/// The thread's first call may be any of the three.
void live_briefly(Actor& actor) {
  thread_local ActsAtThreadExit last_words;
  if (actor.random.one_in(2)) last_words.actor = &actor;
  if (actor.random.one_in(2)) act_after_thread_locals(actor);
  if (actor.random.one_in(2)) act_briefly(actor);
}

/// The service is often at the address of the one before it, and dies as a guest thread exits.
std::uint64_t use_a_brief_service(Random& random, Actor& resident) {
  std::atomic<bool> guest_done{false};
  std::jthread guest;
  belfry::TimerService timers({.workers = random.below(2U)});
  Ledger ledger(timers, random);
  guest = std::jthread([&guest_done, &actor = ledger.new_actor(random)] {
    act_briefly(actor);
    guest_done = true;
  });
  Actor& host = ledger.new_actor(random);
  do {
    act_briefly(host);
    resident.act();
    std::this_thread::sleep_for(Duration{1});
  } while (!guest_done);

  if (const auto foreign = resident.pick()) {
    require(timers.cancel(foreign->id) == belfry::CancelResult::gone &&
                !timers.reset(foreign->id, Duration::zero()),
            "an id touches no timer of another scheduler");
  }
  return ledger.settle();
}

}  // namespace

std::uint64_t play_turnover(Round& round) {
  belfry::TimerService timers(round.any_options());
  Ledger ledger(timers, round.random);
  std::atomic<std::uint64_t> elsewhere{0};
  on_threads(round.threads, round.random, [&](unsigned /*index*/, Random& own) {
    Actor& resident = ledger.new_actor(own);
    round.repeat(20, [&] {
      if (own.one_in(4)) {
        elsewhere += use_a_brief_service(own, resident);
      } else {
        std::thread(live_briefly, std::ref(ledger.new_actor(own))).join();
      }
    });
  });
  return ledger.settle() + elsewhere;
}

}  // namespace stress
