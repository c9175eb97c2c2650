// A program such as a user would write, on the library as it ships, for ThreadSanitizer to watch.
// Its data is plain, and ordered only by what the contract promises. With the argument `race`, two
// of its callbacks share a counter that nothing orders.

#include <atomic>
#include <belfry/belfry.hpp>
#include <latch>
#include <string_view>
#include <thread>
#include <vector>

namespace {

using namespace std::chrono_literals;

/// Enough requests that the command queue reuses its blocks, which it does behind fences.
bool serve_requests(belfry::Scheduler& timers) {
  constexpr std::size_t requests = 12'000;
  std::vector<int> timeouts(requests);
  std::vector<belfry::TimerId> ids(requests);
  for (std::size_t i = 0; i < requests; ++i) {
    timeouts[i] = 1;
    ids[i] = timers.run_after(i % 2 == 0 ? 20us : 1h, [&count = timeouts[i]] { ++count; });
    if (i % 3 == 0) timers.reset(ids[i], 10us);
  }
  bool right = true;
  for (std::size_t i = 0; i < requests; ++i) {
    const bool cancelled = timers.cancel_and_wait(ids[i]) == belfry::CancelResult::cancelled;
    right = right && timeouts[i] == (cancelled ? 1 : 2);
  }
  return right;
}

bool count_heartbeats(belfry::Scheduler& timers) {
  constexpr int wanted = 100;
  int beats = 0;
  std::latch enough(1);
  {
    const belfry::ScopedTimer heartbeat = timers.every(20us).run_scoped([&] {
      if (++beats == wanted) enough.count_down();
    });
    enough.wait();
  }
  return beats >= wanted;
}

bool behave(belfry::Scheduler& timers) {
  std::atomic<bool> right{true};
  std::vector<std::thread> clients(3);
  for (std::thread& client : clients) {
    client = std::thread([&] {
      if (!serve_requests(timers) || !count_heartbeats(timers)) right = false;
    });
  }
  for (std::thread& client : clients) client.join();
  return right;
}

/// The callbacks meet through a relaxed counter, which makes them overlap but orders nothing.
void race(belfry::TimerService& timers) {
  long unguarded = 0;
  std::atomic<int> step{0};
  const auto wait_for_step = [&](int wanted) {
    while (step.load(std::memory_order_relaxed) < wanted) std::this_thread::sleep_for(100us);
  };
  const auto racing_callback = [&] {
    const int place = step.fetch_add(1, std::memory_order_relaxed);
    wait_for_step(2 + place);
    ++unguarded;
    step.fetch_add(1, std::memory_order_relaxed);
    wait_for_step(4);
  };
  timers.post(racing_callback);
  timers.post(racing_callback);
  wait_for_step(4);
  timers.stop();
}

}  // namespace

int main(int argc, char** argv) {
  belfry::TimerService timers({.workers = 2});
  if (argc == 2 && std::string_view(argv[1]) == "race") {
    race(timers);
    return 0;
  }
  return behave(timers) && behave(belfry::shared()) ? 0 : 1;
}
