// A job at 03:00 UTC each day. It is added with a system_clock time, so it follows the wall clock
// through a suspend and when the clock is set.
#include <belfry/belfry.hpp>
#include <chrono>
#include <ctime>
#include <functional>
#include <iomanip>
#include <iostream>
#include <utility>

using namespace std::chrono_literals;
using std::chrono::days;
using std::chrono::system_clock;

belfry::ScopedTimer run_daily(belfry::Scheduler& timers, std::chrono::minutes time_of_day,
                              std::function<void()> job) {
  const auto last =
      std::chrono::floor<days>(timers.now<system_clock>() - time_of_day) + time_of_day;
  return timers.at(last + days(1)).every(days(1)).run_scoped(std::move(job));
}

int main() {
  belfry::VirtualTimers timers;  // a TimerService in production; this one starts on 1 January
  const belfry::ScopedTimer backup = run_daily(timers, 3h, [&timers] {
    const std::time_t now = system_clock::to_time_t(timers.now<system_clock>());
    std::tm utc{};
    std::cout << std::put_time(gmtime_r(&now, &utc), "backup on %d %b at %H:%M\n");
  });
  timers.advance(days(1) + 4h);

  std::cout << "the clock is set back two hours: no second run that day\n";
  timers.step_wall_clock(-2h);
  timers.advance(days(1) + 10h);

  std::cout << "the machine sleeps for three days: one run stands for them all\n";
  timers.suspend(days(3));
  timers.advance(days(1));
}

// Output:
// backup on 01 Jan at 03:00
// backup on 02 Jan at 03:00
// the clock is set back two hours: no second run that day
// backup on 03 Jan at 03:00
// the machine sleeps for three days: one run stands for them all
// backup on 06 Jan at 12:00
// backup on 07 Jan at 03:00
