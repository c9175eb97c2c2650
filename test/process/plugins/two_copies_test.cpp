#include <pthread.h>

#include <array>
#include <latch>
#include <memory>

#include "process/child.hpp"
#include "process/plugins/plugin.hpp"
#include "support/captures.hpp"
#include "support/proc.hpp"

namespace belfry::test {
namespace {

#ifdef OPEN_PLUGIN
constexpr std::array plugins_with_a_copy{HIDDEN_PLUGIN, OPEN_PLUGIN};
#else
constexpr std::array plugins_with_a_copy{HIDDEN_PLUGIN};
#endif

/// Runs `body` with a scheduler's owner and another copy that uses it, in every arrangement. Each
/// has its own process, in which the plugin's copy has done nothing before.
void with_two_copies(const std::function<void(const Copy& owner, const Copy& user)>& body) {
  const Copy& host = *copy_of_belfry();
  for (const char* path : plugins_with_a_copy) {
    EXPECT_TRUE(succeeds_in_a_child([&] { body(host, *Plugin(path)); })) << path << " as user";
    EXPECT_TRUE(succeeds_in_a_child([&] { body(*Plugin(path), host); })) << path << " as owner";
  }
}

TEST(TwoCopies, EitherAddsMovesAndCancelsOnTheOthersScheduler) {
  with_two_copies([](const Copy& owner, const Copy& user) {
    const auto loop = owner.make_loop();
    int runs = 0;
    user.run_after(*loop, 0s, [&] { ++runs; });
    EXPECT_TRUE(user.reset(*loop, owner.run_after(*loop, 1h, [&] { ++runs; }), 0s));
    EXPECT_EQ(user.cancel(*loop, owner.run_after(*loop, 0s, forbidden)), CancelResult::cancelled);
    EXPECT_EQ(owner.cancel(*loop, user.run_after(*loop, 0s, forbidden)), CancelResult::cancelled);
    EXPECT_EQ(user.run_due(*loop), 2U);
    EXPECT_EQ(runs, 2);
    EXPECT_EQ(loop->stats().added, 4U);
    EXPECT_TRUE(counts_add_up(*loop));
  });
}

TEST(TwoCopies, OneThreadUsesBothCopiesSchedulersInTurn) {
  with_two_copies([](const Copy& first, const Copy& second) {
    const auto firsts = first.make_loop();
    const auto seconds = second.make_loop();
    for (const Copy* copy : {&first, &second, &first, &second}) {
      copy->run_after(*firsts, 0s, nothing);
      copy->run_after(*seconds, 0s, nothing);
    }
    EXPECT_EQ(first.run_due(*firsts), 4U);
    EXPECT_EQ(second.run_due(*seconds), 4U);
  });
}

// Two plugins, so that each scheduler is the first of its copy.
TEST(TwoCopies, AnIdFromTheOthersSchedulerIsGone) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    const Plugin first(HIDDEN_PLUGIN);
    const Plugin second(EAGER_PLUGIN);
    const auto firsts = first->make_loop();
    const auto seconds = second->make_loop();
    const TimerId own = first->run_after(*firsts, 1h, forbidden);
    const TimerId foreign = second->run_after(*seconds, 1h, forbidden);
    EXPECT_NE(own, foreign);
    for (const Copy* copy : {&*first, &*second}) {
      EXPECT_FALSE(copy->reset(*firsts, foreign, 0s));
      EXPECT_EQ(copy->cancel(*firsts, foreign), CancelResult::gone);
    }
    EXPECT_EQ(firsts->size(), 1U);
  }));
}

TEST(TwoCopies, TheFirstThreadKeyOfTheProcessIsLeftAlone) {
  pthread_key_t made{};
  ASSERT_EQ(pthread_key_create(&made, nullptr), 0);  // so that there is a key 0
  with_two_copies([](const Copy& owner, const Copy& user) {
    const auto loop = owner.make_loop();
    on_threads(1, [&](int /*thread*/) {
      const void* const before = pthread_getspecific(pthread_key_t{0});
      user.run_after(*loop, 1h, forbidden);
      EXPECT_EQ(pthread_getspecific(pthread_key_t{0}), before);
    });
  });
  pthread_key_delete(made);
}

TEST(TwoCopies, TimersOutliveTheThreadsThatAddedThem) {
  with_two_copies([](const Copy& owner, const Copy& user) {
    auto loop = owner.make_loop();
    for (int round = 0; round < 10; ++round) {
      on_threads(2, [&](int /*thread*/) {
        user.run_after(*loop, 0s, nothing);
        owner.run_after(*loop, 0s, nothing);
      });
    }
    EXPECT_EQ(owner.run_due(*loop), 40U);
    EXPECT_TRUE(counts_add_up(*loop));
    on_threads(1, [&](int /*thread*/) {
      user.run_after(*loop, 1h, forbidden);
      loop.reset();
    });
  });
}

TEST(TwoCopies, ACallbackDoesNotWaitForItself) {
  with_two_copies([](const Copy& owner, const Copy& user) {
    const auto timers = owner.make_service();
    std::latch returned(1);
    TimerId id;
    id = owner.run_after(*timers, 1h, [&] {
      EXPECT_EQ(user.cancel_and_wait(*timers, id), CancelResult::running);
      user.stop(*timers);
      returned.count_down();
    });
    owner.reset(*timers, id, 0s);
    returned.wait();
    owner.stop(*timers);
  });
}

TEST(TwoCopies, ACapturesDestructorDoesNotWaitForItself) {
  with_two_copies([](const Copy& owner, const Copy& user) {
    const auto timers = owner.make_service();
    TimerId id;
    id = owner.run_after(*timers, 1h, [last_words = on_destruction([&] {
                                         owner.cancel_and_wait(*timers, id);
                                         owner.stop(*timers);
                                       })] {});
    EXPECT_EQ(user.cancel(*timers, id), CancelResult::cancelled);
    EXPECT_TRUE(timers->stopped());
  });
}

TEST(TwoCopies, AnotherThreadDoesWaitForTheRun) {
  with_two_copies([](const Copy& owner, const Copy& user) {
    Gate gate;
    const auto timers = owner.make_service();
    const TimerId id = user.run_after(*timers, 0s, [&] { gate.pass(); });
    gate.await_arrival();
    BlockingCall wait([&] { EXPECT_EQ(user.cancel_and_wait(*timers, id), CancelResult::running); });
    EXPECT_TRUE(wait.blocks());
    gate.open();
  });
}

TEST(TwoCopies, BothSeeThatAForkedChildsSchedulerIsInert) {
  with_two_copies([](const Copy& owner, const Copy& user) {
    const auto older = owner.make_loop();
    EXPECT_TRUE(succeeds_in_a_child([&] {
      EXPECT_TRUE(user.stopped(*older));
      EXPECT_FALSE(user.run_after(*older, 0s, forbidden));
      const auto newer = owner.make_loop();
      EXPECT_FALSE(user.stopped(*newer));
    }));
  });
}

TEST(TwoCopies, ADirectRunStaysOnTheTimerThread) {
  with_two_copies([](const Copy& owner, const Copy& user) {
    std::string ran_on;
    const auto timers = owner.make_service();
    user.post_directly(*timers, [&] { ran_on = this_thread_name(); });
    timers->stop(Stop::run_due);
    EXPECT_EQ(ran_on, "belfry-timer");
  });
}

TEST(TwoCopies, ATimerWorksThroughEitherAndItsCallbackMayDestroyIt) {
  with_two_copies([](const Copy& owner, const Copy& user) {
    const auto timers = owner.make_service();
    std::latch destroyed(1);
    Timer timer;
    timer = user.make_timer(*timers, [&] {
      EXPECT_EQ(user.disarm_and_wait(timer), CancelResult::running);
      user.destroy(timer);
      destroyed.count_down();
    });
    EXPECT_TRUE(owner.arm(timer, 1h));
    EXPECT_EQ(user.disarm_and_wait(timer), CancelResult::cancelled);
    EXPECT_TRUE(user.arm(timer, 1h));
    owner.reset(*timers, timer.id(), 0s);
    destroyed.wait();
    owner.stop(*timers);
    EXPECT_EQ(timers->stats().runs, 1U);
  });
}

TEST(TwoCopies, AGroupWorksThroughEitherAndAMemberMayCloseIt) {
  with_two_copies([](const Copy& owner, const Copy& user) {
    const auto timers = owner.make_service();
    std::latch closed(1);
    TimerGroup group = user.make_group(*timers);
    owner.run_in(*timers, group, 1h, forbidden);
    user.run_in(*timers, group, 1h, forbidden);
    owner.run_in(*timers, group, 0s, [&] {
      EXPECT_EQ(user.close_and_wait(group), 2U);
      closed.count_down();
    });
    closed.wait();
    EXPECT_EQ(owner.close_and_wait(group), 0U);
    EXPECT_FALSE(user.run_in(*timers, group, 0s, forbidden));
    EXPECT_EQ(timers->size(), 0U);
  });
}

TEST(TwoCopies, HandlesOutliveTheOthersScheduler) {
  with_two_copies([](const Copy& owner, const Copy& user) {
    auto timers = owner.make_service();
    Timer timer = user.make_timer(*timers, forbidden);
    TimerGroup group = user.make_group(*timers);
    user.run_in(*timers, group, 1h, forbidden);
    timers.reset();
    EXPECT_FALSE(user.arm(timer, 0s));
    EXPECT_EQ(user.close_and_wait(group), 0U);
    user.destroy(timer);
  });
}

}  // namespace
}  // namespace belfry::test
