#include <functional>
#include <memory>
#include <string>

#include "support/captures.hpp"
#include "support/virtual_time.hpp"

namespace belfry::test {
namespace {

using Builder = OnVirtualTime;

TEST_F(Builder, SettersChainInAnyOrder) {
  timers.after(1s).every(2s).at_most(2).run(record());
  timers.every(2s).at_most(2).after(1s).run(record());
  timers.at(start + 1h).at_most(2).precise().every(2s).at(start + 1s).run(record());
  timers.advance(2h);
  EXPECT_EQ(runs, (Times{1s, 1s, 1s, 3s, 3s, 3s}));
}

TEST_F(Builder, IsAValueThatSettersLeaveUnchanged) {
  const Schedule once = timers.after(1s);
  const Schedule twice = once.every(1s).at_most(2);
  once.run(write('a'));
  twice.run(write('b'));
  twice.run(write('c'));
  timers.advance(1min);
  EXPECT_EQ(order, "abcbc");
}

TEST_F(Builder, ADelayCountsFromEachCallOfRun) {
  const Schedule schedule = timers.after(1s);
  timers.advance(10s);
  schedule.run(record());
  timers.advance(10s);
  schedule.try_run(record());
  timers.advance(10s);
  EXPECT_EQ(runs, (Times{11s, 21s}));
}

TEST_F(Builder, AtMostOneNeedsNoPeriod) {
  timers.after(1s).at_most(1).run(record());
  timers.advance(1min);
  EXPECT_EQ(runs, Times{1s});
}

TEST_F(Builder, ArgumentsAreStoredAndPassedAsLvalues) {
  std::string text = "a";
  const auto grow = [this](std::string& stored, std::unique_ptr<char>& letter) {
    order += (stored += *letter) + ' ';
  };
  timers.every(1s).run(grow, text, std::make_unique<char>('b'));
  text = "changed";
  timers.advance(2s);
  EXPECT_EQ(order, "ab abb ");
}

TEST_F(Builder, ArgumentsArePassedAsInvokeWould) {
  struct Tally {
    void add(int amount) { total += amount; }
    int total = 0;
  } tally;
  const auto shared = std::make_shared<Tally>();
  const Schedule now = timers.after(0s);
  now.run(&Tally::add, &tally, 1);
  now.run(&Tally::add, std::ref(tally), 2);
  now.run(&Tally::add, shared, 4);
  now.run([](int& total) { total += 8; }, std::ref(tally.total));
  timers.advance(0s);
  EXPECT_EQ(tally.total, 11);
  EXPECT_EQ(shared->total, 4);
}

TEST_F(Builder, ATickComesAfterTheArguments) {
  timers.every(1s).run(
      [this](char name, Tick& tick) { order += name + std::to_string(tick.count()); }, 'a');
  timers.advance(2s);
  EXPECT_EQ(order, "a1a2");
}

TEST_F(Builder, ArgumentsAreDestroyedWithTheTimer) {
  Count deaths = 0;
  const TimerId id = timers.every(1s).run([](Mortal& /*mortal*/) {}, Mortal(deaths));
  timers.advance(2s);
  EXPECT_EQ(deaths, 0);
  timers.cancel(id);
  EXPECT_EQ(deaths, 1);
}

}  // namespace
}  // namespace belfry::test
