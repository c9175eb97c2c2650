// A wait for a run that lasts ten seconds says so. Every kind of wait shares one test, and so the
// same ten seconds.

#include <algorithm>
#include <functional>
#include <latch>
#include <string>
#include <thread>
#include <vector>

#include "process/child.hpp"
#include "process/messages/sink.hpp"
#include "support/captures.hpp"

namespace belfry::test {
namespace {

struct KindOfWait {
  const char* label;
  std::function<void(Scheduler&, Timer&, TimerGroup&)> wait;
};

std::vector<KindOfWait> kinds_of_wait() {
  const auto destroy = [](Scheduler&, Timer& timer, TimerGroup&) { timer = {}; };
  return {
      {"by-destructor", destroy},
      {"by-disarm", [](Scheduler&, Timer& timer, TimerGroup&) { timer.disarm_and_wait(); }},
      {"by-group", [](Scheduler&, Timer&, TimerGroup& group) { group.close_and_wait(); }},
      {"by-cancel",
       [](Scheduler& timers, Timer& timer, TimerGroup&) { timers.cancel_and_wait(timer.id()); }},
      {"by-scope", [](Scheduler& timers, Timer& timer,
                      TimerGroup&) { const ScopedTimer owner(timers, timer.id()); }},
      {nullptr, destroy},
  };
}

void wait_in_every_way() {
  const std::vector<KindOfWait> kinds = kinds_of_wait();
  const Sink sink(Kind::pipe);
  sink.become_stderr();
  std::latch released(1);
  Count returned = 0;
  TimerService timers({.workers = static_cast<unsigned>(kinds.size())});
  const TimePoint start = Clock::now();
  std::vector<std::jthread> waiters;
  waiters.reserve(kinds.size());
  for (const KindOfWait& kind : kinds) {
    waiters.emplace_back([&] {
      std::latch running(1);
      TimerGroup group(timers);
      const Schedule member = timers.after(0s).in(group);
      Timer timer = (kind.label != nullptr ? member.label(kind.label) : member).make_timer([&] {
        running.count_down();
        released.wait();
      });
      timer.arm();
      running.wait();
      kind.wait(timers, timer, group);
      ++returned;
    });
  }

  std::string text;
  const auto lines = [&] { return std::ranges::count(text, '\n'); };
  while (lines() < std::ssize(kinds) && is_readable(sink.reader(), 25'000)) {
    EXPECT_GE(Clock::now() - start, 10s);
    text += sink.take();
  }
  EXPECT_FALSE(is_readable(sink.reader(), 300));
  EXPECT_EQ(returned, 0);
  released.count_down();
  waiters.clear();

  text += sink.take();
  EXPECT_EQ(lines(), std::ssize(kinds)) << text;
  for (const KindOfWait& kind : kinds) {
    if (kind.label == nullptr) continue;
    EXPECT_NE(text.find(kind.label), std::string::npos) << kind.label << " is not in: " << text;
  }
}

TEST(ALongWait, NamesItsTimerOnceAfterTenSecondsAndGoesOnWaiting) {
  EXPECT_TRUE(succeeds_in_a_child(wait_in_every_way));
}

}  // namespace
}  // namespace belfry::test
