// A user of Belfry that is compiled with -fno-exceptions and -fno-rtti.
#include <belfry/belfry.hpp>
#include <cstdio>
#include <functional>
#include <memory>
#include <stop_token>

using namespace std::chrono_literals;

int main() {
  int runs = 0;
  const std::function<void()> count = [&runs] { ++runs; };
  const auto owner = std::make_shared<int>();
  const std::stop_source source;
  belfry::VirtualTimers timers;
  belfry::TimerGroup group(timers);
  timers.run_after(1s, count);
  timers.every(1s).at_most(2).guard(owner).stop_on(source.get_token()).in(group).run(count);
  timers.after(1s).via([](const belfry::Task& task) { task(); }).try_run(count);
  belfry::Timer timer = timers.make_timer([&runs](belfry::Tick& /*tick*/) { ++runs; });
  timer.arm(1s);
  timers.advance(1min);
  if (runs != 5) return 1;
  std::puts("Belfry works without exceptions");
}
