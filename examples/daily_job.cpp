// A job at 02:30 on weekdays in Europe/Berlin. Belfry knows no time zone: it asks a function for
// the next time, and that asks cctz. main() plays the awkward days of a year on virtual time.
#include <cctz/civil_time.h>
#include <cctz/time_zone.h>

#include <belfry/belfry.hpp>
#include <chrono>
#include <iostream>
#include <stdexcept>

using namespace std::chrono_literals;
using std::chrono::days;
using std::chrono::system_clock;

/// For Scheduler::calendar: a local time on some days of the week. One that daylight saving skips
/// comes at the change, and one that it repeats comes only the first time.
struct LocalTime {
  belfry::WallTime operator()(belfry::WallTime after) const {
    for (cctz::civil_day day(cctz::convert(after, zone));; ++day) {
      const belfry::WallTime time = cctz::convert(cctz::civil_minute(day) + of_day.count(), zone);
      if (time > after && is_wanted(cctz::get_weekday(day))) return time;
    }
  }

  cctz::time_zone zone;
  std::chrono::minutes of_day;
  bool (*is_wanted)(cctz::weekday);
};

bool is_weekday(cctz::weekday day) { return day < cctz::weekday::saturday; }
bool is_sunday(cctz::weekday day) { return day == cctz::weekday::sunday; }

/// A machine in Berlin that is switched on at the start of a given day, and has the job.
class Machine {
 public:
  Machine(const char* story, cctz::civil_day start, bool (*is_wanted)(cctz::weekday)) {
    std::cout << story << ":\n";
    if (!cctz::load_time_zone("Europe/Berlin", &berlin_)) throw std::runtime_error("no tzdata");
    timers.step_wall_clock(cctz::convert(start, berlin_) - timers.now<system_clock>());
    job_ = timers.calendar(LocalTime{berlin_, 2h + 30min, is_wanted}).run_scoped([this] {
      std::cout << cctz::format("  %a %d %b %Y %H:%M %Z\n", timers.now<system_clock>(), berlin_);
      if (disk_is_full) throw std::runtime_error("the disk is full");
    });
  }

  // A TimerService in production.
  belfry::VirtualTimers timers{{.on_error = [](auto, auto) { std::cout << "    it threw\n"; }}};
  bool disk_is_full = false;

 private:
  cctz::time_zone berlin_;
  belfry::ScopedTimer job_;
};

void change_daylight_saving() {
  Machine("into summer time", cctz::civil_day(2030, 3, 29), is_weekday).timers.advance(days(4));
  Machine("out of it", cctz::civil_day(2030, 10, 25), is_weekday).timers.advance(days(4));
  Machine("a Sunday with no 02:30", cctz::civil_day(2030, 3, 29), is_sunday)
      .timers.advance(days(4));
  Machine("a Sunday with two", cctz::civil_day(2030, 10, 25), is_sunday).timers.advance(days(4));
}

void fail_once() {
  Machine machine("a job that throws goes on", cctz::civil_day(2030, 6, 3), is_weekday);
  machine.disk_is_full = true;
  machine.timers.advance(days(1));
  machine.disk_is_full = false;
  machine.timers.advance(days(1));
}

void set_the_clock_back() {
  Machine machine("set back from 04:00 to 02:00", cctz::civil_day(2030, 6, 3), is_weekday);
  machine.timers.advance(4h);
  machine.timers.step_wall_clock(-2h);
  machine.timers.advance(days(1) + 1h);
}

void set_the_date_wrong() {
  Machine machine("a year ahead for one second", cctz::civil_day(2030, 6, 3), is_weekday);
  machine.timers.step_wall_clock(days(365));
  machine.timers.advance(1s);
  machine.timers.step_wall_clock(-days(365));
  machine.timers.advance(days(2));
}

void sleep_through_runs() {
  Machine machine("asleep until Wednesday noon", cctz::civil_day(2030, 6, 3), is_weekday);
  machine.timers.suspend(days(2) + 12h);
  machine.timers.advance(days(1));
}

int main() {
  change_daylight_saving();
  fail_once();
  set_the_clock_back();
  set_the_date_wrong();
  sleep_through_runs();
}

// Output:
// into summer time:
//   Fri 29 Mar 2030 02:30 CET
//   Mon 01 Apr 2030 02:30 CEST
// out of it:
//   Fri 25 Oct 2030 02:30 CEST
//   Mon 28 Oct 2030 02:30 CET
// a Sunday with no 02:30:
//   Sun 31 Mar 2030 03:00 CEST
// a Sunday with two:
//   Sun 27 Oct 2030 02:30 CEST
// a job that throws goes on:
//   Mon 03 Jun 2030 02:30 CEST
//     it threw
//   Tue 04 Jun 2030 02:30 CEST
// set back from 04:00 to 02:00:
//   Mon 03 Jun 2030 02:30 CEST
//   Tue 04 Jun 2030 02:30 CEST
// a year ahead for one second:
//   Tue 03 Jun 2031 00:00 CEST
//   Tue 04 Jun 2030 02:30 CEST
// asleep until Wednesday noon:
//   Wed 05 Jun 2030 12:00 CEST
//   Thu 06 Jun 2030 02:30 CEST
