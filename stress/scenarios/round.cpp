#include "scenarios/round.hpp"

#include <algorithm>
#include <latch>
#include <thread>

#include "scenarios/yields.hpp"
#include "support/threads.hpp"
#include "support/verdict.hpp"
#include "support/watchdog.hpp"

namespace stress {
namespace {

constexpr std::chrono::milliseconds longest_repeat{50};
constexpr unsigned steps_per_crowd = 8'000;

// Few threads give the tightest races, as each then keeps a core.
unsigned any_thread_count(Random& random, unsigned most) {
  return std::min(most, random.pick({2U, 2U, 3U, 4U, 8U, 1 + random.below(most), most}));
}

}  // namespace

void linger(Random& random) {
  using namespace std::chrono_literals;
  if (random.one_in(8)) return std::this_thread::sleep_for(1us);  // frees the core too
  spin_for(random.up_to(random.pick<Duration>({0us, 3us, 20us})));
}

Round::Round(Random dice, unsigned most_threads)
    : random(dice), threads(any_thread_count(random, most_threads)) {
  reseed_yields(random);
}

belfry::Options Round::any_options() {
  return {.workers = random.pick({0U, 1U, 2U, 4U}),
          .on_error = [](belfry::TimerId, std::exception_ptr) { fail("no error is reported"); },
          .seed = random.next(),
          .wake_early = !random.one_in(4)};
}

void Round::repeat(unsigned times, const std::function<void()>& step) const {
  TimePoint end = TimePoint::max();
  for (unsigned done = 0; done < times && Clock::now() < end; ++done) {
    step();
    if (done == 0) end = Clock::now() + longest_repeat;
  }
  heartbeat();
}

// Under a sanitizer a thread's first call outlasts all its others, which would then meet nobody's.
void Round::assemble(Ledger& ledger, unsigned count,
                     const std::function<void(unsigned, Actor&)>& body) {
  std::latch assembled(count);
  on_threads(count, random, [&](unsigned index, Random& own) {
    Actor& actor = ledger.new_actor(own);
    actor.share(actor.add(actor.any_wish()));
    assembled.arrive_and_wait();
    body(index, actor);
  });
}

void Round::crowd(Ledger& ledger, const std::function<void(Actor&)>& step) {
  assemble(ledger, threads, [&](unsigned /*index*/, Actor& actor) {
    repeat(steps_per_crowd / threads + 1, [&] { step(actor); });
  });
}

}  // namespace stress
