#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "support/captures.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

static_assert(std::is_nothrow_copy_constructible_v<Executor> &&
              std::is_copy_assignable_v<Executor>);
static_assert(noexcept(Executor::direct()));

void call_at_once(Task task) { task(); }

using Executors = OnVirtualTime;

TEST_F(Executors, AreMadeOfAnyCallableThatTakesATask) {
  const Schedule now = timers.after(0s);
  now.via(call_at_once).run(write('a'));
  now.via(std::function<void(Task)>(call_at_once)).run(write('b'));
  now.via([](const Task& task) { task(); }).run(write('c'));
  now.via([move_only = std::make_unique<int>()](Task&& task) { task(); }).run(write('d'));
  now.via(Executor::direct()).run(write('e'));
  EXPECT_EQ(timers.advance(0s), 5U);
  EXPECT_EQ(order, "abcde");
}

TEST_F(Executors, AnEmptyCallableIsRefused) {
  void (*const no_function)(Task) = nullptr;
  EXPECT_TRUE(refuses("executor", [&] { return Executor(no_function); }));
  EXPECT_TRUE(refuses("executor", [&] { return Executor(std::function<void(Task)>()); }));
}

TEST_F(Executors, CopiesShareOneTargetWhichGoesWithTheLast) {
  Count deaths = 0;
  std::optional<Executor> original(
      [this, letter = 'a', mortal = Mortal(deaths)](Task /*task*/) mutable { order += letter++; });
  std::optional<Executor> copy = original;
  timers.after(1s).via(*original).run(forbidden);
  timers.after(2s).via(*copy).run(forbidden);
  const TimerId last = timers.after(1h).via(*copy).run(forbidden);
  original.reset();
  copy.reset();
  timers.advance(2s);
  EXPECT_EQ(order, "ab");
  EXPECT_EQ(deaths, 0);
  timers.cancel(last);
  EXPECT_EQ(deaths, 1);
}

TEST_F(Executors, ViaChangesOnlyItsCopyOfTheScheduleAndTheLastOneCounts) {
  const auto marked = [this](char mark) {
    return [this, mark](Task task) {
      order += mark;
      task();
    };
  };
  const Schedule plain = timers.after(0s);
  const Schedule routed = plain.via(marked('1'));
  plain.run(write('a'));
  routed.via(marked('2')).run(write('b'));
  routed.after(1s).run(write('c'));
  timers.advance(1s);
  EXPECT_EQ(order, "a2b1c");
}

}  // namespace
}  // namespace belfry::test
