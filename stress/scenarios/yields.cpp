#include "scenarios/yields.hpp"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <thread>

#include "seam/step.hpp"
#include "support/watchdog.hpp"

namespace stress {
namespace {

// Relaxed throughout: a yield must not order the threads that it disturbs.
std::atomic<unsigned> steps_per_yield{0};
std::atomic<std::uint64_t> next_thread_seed{0};

// A spin lets the other core overtake, a yield lets a waiting thread in, and a sleep is long enough
// for a whole timer to come and go.
void give_way(Random& random) noexcept {
  const int error = errno;
  if (random.one_in(2)) {
    spin_for(random.up_to(std::chrono::microseconds{3}));
  } else if (random.one_in(4)) {
    std::this_thread::yield();
  } else {
    std::this_thread::sleep_for(random.up_to(std::chrono::microseconds{50}));
  }
  errno = error;
}

}  // namespace

void reseed_yields(Random& random) noexcept {
  steps_per_yield.store(random.pick({0U, 8U, 32U, 128U, 1024U}), std::memory_order_relaxed);
  next_thread_seed.store(random.next(), std::memory_order_relaxed);
}

void stop_yields() noexcept { steps_per_yield.store(0, std::memory_order_relaxed); }

void between_steps() noexcept {
  thread_local Random random(next_thread_seed.fetch_add(1, std::memory_order_relaxed));
  const unsigned steps = steps_per_yield.load(std::memory_order_relaxed);
  if (steps != 0 && random.one_in(steps)) give_way(random);
}

}  // namespace stress
