// Looking into a scheduler, stepping it and trimming it, on virtual time.
#include <string>
#include <unordered_map>
#include <vector>

#include "checks.hpp"

namespace whole_api {
namespace {

struct Heartbeat {
  void operator()() const {}
};

void inspect_names_each_timer() {
  belfry::VirtualTimers timers;
  const belfry::TimerId labelled = timers.after(1s).label("deadline").run([] {});
  const belfry::TimerId plain = timers.run_after(1s, Heartbeat{});
  std::unordered_map<belfry::TimerId, std::string> names;
  timers.inspect([&](const belfry::TimerInfo& info) {
    expect(info.state == belfry::TimerInfo::State::waiting && info.time == 1s);
    names[info.id] = info.name;
  });
  expect(names.size() == 2 && names[labelled] == "deadline");
  expect(names[plain].ends_with("Heartbeat"));
  expect(timers.id_from(plain.raw()) == plain);
}

void stats_count_the_runs() {
  belfry::VirtualTimers timers;
  timers.run_after(1s, [] {});
  timers.cancel(timers.run_after(1s, [] {}));
  timers.stall(3s);
  timers.advance(0s);
  const belfry::Stats stats = timers.stats();
  expect(stats.added == 2 && stats.finished == 1 && stats.cancelled == 1 && stats.runs == 1);
  const belfry::Histogram& lateness = stats.lateness;
  expect(lateness.count() == 1 && lateness.sum() == 2s && lateness.max() == 2s);
  expect(lateness.quantile(0.5) == 2s && lateness.count_at_most(1s) == 0);
}

void virtual_time_steps_to_each_deadline() {
  belfry::VirtualTimers timers;
  timers.run_after(1s, [] {});
  timers.run_after(3s, [] {});
  expect(timers.advance_to_next() && timers.next_due() == 2s);
  expect(timers.advance_to_next() && !timers.advance_to_next());
}

void trim_gives_memory_back_after_a_spike() {
  belfry::VirtualTimers timers;
  std::vector<belfry::TimerId> spike(100'000);
  for (belfry::TimerId& id : spike) id = timers.run_after(1h, [] {});
  for (const belfry::TimerId id : spike) timers.cancel(id);
  timers.advance(0s);
  expect(timers.trim() > 0);
  timers.post([] {});
  expect(timers.cancel(spike.back()) == CancelResult::gone && timers.advance(0s) == 1);
}

}  // namespace

void check_observing() {
  inspect_names_each_timer();
  stats_count_the_runs();
  virtual_time_steps_to_each_deadline();
  trim_gives_memory_back_after_a_spike();
}

}  // namespace whole_api
