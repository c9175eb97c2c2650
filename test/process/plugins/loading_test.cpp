#include <pthread.h>

#include <cstdlib>
#include <latch>
#include <system_error>
#include <thread>
#include <vector>

#include "process/child.hpp"
#include "process/plugins/plugin.hpp"
#include "support/proc.hpp"

namespace belfry::test {
namespace {

void run_a_timer_in(const Copy& copy) {
  const auto loop = copy.make_loop();
  copy.run_after(*loop, 0s, nothing);
  EXPECT_EQ(copy.run_due(*loop), 1U);
}

void add_and_end_timers(const Copy& copy, TimerLoop& loop) {
  copy.cancel(loop, copy.run_after(loop, 1h, forbidden));
  copy.run_after(loop, 0s, nothing);
  EXPECT_EQ(copy.run_due(loop), 1U);
  Timer timer = copy.make_timer(loop, forbidden);
  TimerGroup group = copy.make_group(loop);
  copy.arm(timer, 1h);
  copy.run_in(loop, group, 1h, forbidden);
}

/// Calls `use` on a thread that exits only after `meanwhile`.
void outlive(const std::function<void()>& use, const std::function<void()>& meanwhile) {
  Gate gate;
  const std::jthread user([&] {
    use();
    gate.pass();
  });
  gate.await_arrival();
  meanwhile();
  gate.open();
}

void have_eager_plugin_use_timers_in(const char* place) {
  setenv("USE_TIMERS_IN", place, 1);  // NOLINT(concurrency-mt-unsafe): there is one thread
}

TEST(Loading, APluginMayHaveMuchThreadLocalStorage) {
  EXPECT_TRUE(succeeds_in_a_child([] { run_a_timer_in(*Plugin(EAGER_PLUGIN)); }));
}

TEST(Loading, AStaticConstructorMayWaitForAThreadThatUsesTimers) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    have_eager_plugin_use_timers_in("constructor");
    run_a_timer_in(*Plugin(EAGER_PLUGIN));
  }));
}

TEST(Loading, AFailureToMakeAThreadKeyIsNotRemembered) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    const Plugin plugin(HIDDEN_PLUGIN);
    std::vector<pthread_key_t> keys;
    for (pthread_key_t key{}; pthread_key_create(&key, nullptr) == 0;) keys.push_back(key);
    EXPECT_TRUE(throws<std::system_error>("pthread_key_create", [&] { plugin->make_loop(); }));
    for (const pthread_key_t key : keys) pthread_key_delete(key);
    run_a_timer_in(*plugin);
  }));
}

TEST(Unloading, AThreadThatUsedThePluginsSchedulerExitsCleanly) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    Plugin plugin(HIDDEN_PLUGIN);
    outlive([&] { run_a_timer_in(*plugin); }, [&] { plugin.close(); });
  }));
}

TEST(Unloading, ThePluginsSharedServiceGoesOnUntilExit) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    Plugin plugin(HIDDEN_PLUGIN);
    Scheduler& timers = plugin->shared();
    plugin.close();
    await_a_run(timers);
    exit_child();
  }));
}

/// Gives whether the plugin is still loaded afterwards.
bool lend_a_scheduler_and_close(Plugin plugin) {
  TimerLoop loop;
  outlive([&] { add_and_end_timers(*plugin, loop); }, [&] { plugin.close(); });
  loop.post(nothing);
  EXPECT_EQ(loop.run_due(), 1U);
  EXPECT_EQ(loop.size(), 0U);
  return plugin.is_loaded();
}

TEST(Unloading, TheHostsSchedulerSurvivesAPluginThatUsedItThroughItsOwnCopy) {
  EXPECT_TRUE(succeeds_in_a_child([] { lend_a_scheduler_and_close(Plugin(HIDDEN_PLUGIN)); }));
}

TEST(Unloading, APluginWithNoCopyOfItsOwnIsUnloaded) {
  EXPECT_TRUE(
      succeeds_in_a_child([] { EXPECT_FALSE(lend_a_scheduler_and_close(Plugin(THIN_PLUGIN))); }));
}

TEST(Unloading, TheFirstUseMayBeInAStaticDestructor) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    have_eager_plugin_use_timers_in("destructor");
    on_threads(1, [](int /*thread*/) { Plugin(EAGER_PLUGIN).close(); });
    exit_child();
  }));
}

}  // namespace
}  // namespace belfry::test
