// Adding, moving and repeating, on virtual time.
#include <array>
#include <limits>
#include <memory>
#include <stdexcept>
#include <string>

#include "checks.hpp"

namespace whole_api {
namespace {

void each_clock_runs_its_timers() {
  belfry::VirtualTimers timers;
  std::string order;
  timers.post([&] { order += 'p'; });
  timers.run_after(0.5s, [&] { order += 'd'; });
  timers.run_at(timers.now() + 1s, [&] { order += 's'; });
  timers.run_at(timers.now<belfry::BootClock>() + 1h, [&] { order += 'b'; });
  timers.run_at(timers.now<std::chrono::system_clock>() + 2h, [&] { order += 'w'; });
  timers.run_after(std::chrono::hours::max(), [&] { order += 'n'; });
  expect(timers.advance(1s) == 3);
  timers.suspend(1h);
  expect(timers.advance(0s) == 1);
  timers.step_wall_clock(1h);
  expect(timers.advance(0s) == 1);
  expect(order == "pdsbw" && timers.size() == 1);
}

void timers_move_and_cancel() {
  belfry::VirtualTimers timers;
  const belfry::TimerId id = timers.run_after(10s, [] {});
  timers.advance(4s);
  expect(timers.set_interval(id, 20s, belfry::From::start) && timers.remaining(id) == 16s);
  expect(timers.refresh(id) && timers.remaining(id) == 20s);
  expect(timers.reset(id, 3s) && timers.remaining(id) == 3s);
  expect(timers.reset(id, timers.now() + 5s) && timers.remaining(id) == 5s);
  expect(timers.cancel(id) == CancelResult::cancelled);
  expect(timers.cancel_and_wait(id) == CancelResult::gone && !timers.refresh(id));
}

void repeats_follow_their_policy() {
  belfry::VirtualTimers timers;
  std::uint64_t missed = 0;
  int caught_up = 0;
  timers.run_every(1s, [&](belfry::Tick& tick) {
    missed = tick.missed();
    tick.stop();
  });
  timers.every(1s, belfry::Repeat::catch_up).at_most(3).run([&] { ++caught_up; });
  timers.every(1s, belfry::Repeat::fixed_delay).at_most(2).run([&](belfry::Tick& tick) {
    expect(tick.deadline() <= timers.now() && tick.again(1min) == (tick.count() == 1));
  });
  timers.stall(3s);
  expect(timers.advance(0s) == 5 && missed == 2 && caught_up == 3);
  expect(timers.advance(59s) == 0 && timers.advance(1s) == 1 && timers.size() == 0);
}

void schedules_carry_options_and_arguments() {
  belfry::VirtualTimers timers;
  std::string order;
  const auto note = [&](char letter) { order += letter; };
  const belfry::Schedule soon = timers.after(1s).slack(1ms).precise().coarse(10ms);
  soon.priority(belfry::Priority::low).run(note, 'l');
  soon.priority(belfry::Priority::critical).run(note, 'c');
  soon.at(timers.now() + 2s).jitter(1s).run(note, 'j');
  timers.advance(3s);
  expect(order == "clj");
}

template <std::size_t bytes>
void a_capture_arrives_whole() {
  belfry::VirtualTimers timers;
  struct alignas(16) Capture {
    std::array<char, bytes> letters;
  } capture{};
  capture.letters.back() = 'z';
  timers.post([capture] { expect(capture.letters.back() == 'z'); });
  timers.post([owned = std::make_unique<Capture>(capture)] { expect(owned != nullptr); });
  expect(timers.advance(0s) == 2);
}

void a_calendar_gives_the_deadlines() {
  belfry::VirtualTimers timers;
  const auto next_hour = [](belfry::WallTime after) -> std::optional<belfry::WallTime> {
    return std::chrono::floor<std::chrono::hours>(after) + 1h;
  };
  const belfry::TimerId id = timers.calendar(next_hour).at_most(4).run([] {});
  expect(timers.advance(150min) == 2 && timers.remaining(id) == 30min);
  timers.step_wall_clock(-24h);
  expect(timers.advance(2h) == 2 && timers.size() == 0);
}

void errors_reach_the_caller() {
  int heard = 0;
  const auto on_error = [&](belfry::TimerId, std::exception_ptr error) {
    heard += throws<std::range_error>([&] { std::rethrow_exception(error); });
  };
  belfry::VirtualTimers timers({.max_timers = 1, .on_error = on_error, .seed = 7});
  const std::chrono::duration<double> nan(std::numeric_limits<double>::quiet_NaN());
  expect(throws<std::invalid_argument>([&] { timers.run_after(nan, [] {}); }));
  timers.post([] { throw std::range_error("from a callback"); });
  expect(throws<belfry::TooManyTimers>([&] { timers.post([] {}); }));
  expect(!timers.after(1s).try_run([] {}));
  expect(timers.advance(0s) == 1 && heard == 1);
}

}  // namespace

void check_scheduling() {
  each_clock_runs_its_timers();
  timers_move_and_cancel();
  repeats_follow_their_policy();
  schedules_carry_options_and_arguments();
  a_capture_arrives_whole<16>();
  a_capture_arrives_whole<64>();
  a_capture_arrives_whole<256>();
  a_calendar_gives_the_deadlines();
  errors_reach_the_caller();
}

}  // namespace whole_api
