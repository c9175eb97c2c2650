#include "process/child.hpp"
#include "process/quota/machine.hpp"

namespace belfry::test {
namespace {

/// Runs `body` in a child, which has so many CPUs and this line in its cgroup's cpu.max.
void on_a_machine(unsigned cpus, const char* limit,
                  const std::function<void(const FakeRoot&)>& body) {
  const FakeRoot root;
  root.write("/proc/self/cgroup", "0::/");
  root.write("/proc/self/mountinfo", "30 21 0:26 / /cg rw - cgroup2 cgroup2 rw");
  root.write("/cg/cpu.max", limit);
  EXPECT_TRUE(succeeds_in_a_child([&] {
    move_to_machine(root, cpus);
    body(root);
  })) << limit;
}

void expect_default_workers(unsigned cpus, const char* limit, unsigned workers) {
  on_a_machine(cpus, limit, [=](const FakeRoot&) { EXPECT_EQ(default_workers(), workers); });
}

/// Whether the timer thread asks to be woken before a deadline, to spin for the rest.
bool service_spins() {
  TimerService timers;
  const TimePoint deadline = Clock::now() + 1h;
  timers.at(deadline).precise().run(forbidden);
  const auto lead = [&] { return deadline.time_since_epoch() - last_alarm(); };
  eventually([&] { return lead() < 1min; });
  return lead() > 0s;
}

TEST(Quota, CountsForTheDefaultNumberOfWorkersAsAffinityDoes) {
  expect_default_workers(64, "max 100000", 8);
  expect_default_workers(64, "50000 100000", 2);
  expect_default_workers(64, "450000 100000", 5);
  expect_default_workers(3, "450000 100000", 3);
}

TEST(Quota, AChangeIsNoticed) {
  on_a_machine(64, "300000 100000", [](const FakeRoot& root) {
    ASSERT_EQ(default_workers(), 3U);
    root.write("/cg/cpu.max", "600000 100000");
    while (default_workers() != 6) let_time_pass(10ms);
  });
}

TEST(Quota, OfOneCpuOrLessRulesOutSpinning) {
  on_a_machine(64, "200000 100000", [](const FakeRoot&) { EXPECT_TRUE(service_spins()); });
  on_a_machine(64, "100000 100000", [](const FakeRoot&) { EXPECT_FALSE(service_spins()); });
  on_a_machine(64, "50000 100000", [](const FakeRoot&) { EXPECT_FALSE(service_spins()); });
}

}  // namespace
}  // namespace belfry::test
