#include <unistd.h>

#include <boost/fiber/algo/work_stealing.hpp>
#include <boost/fiber/barrier.hpp>
#include <boost/fiber/fiber.hpp>
#include <boost/fiber/operations.hpp>
#include <vector>

#include "process/child.hpp"
#include "support/captures.hpp"

namespace belfry::test {
namespace {

/// Timers whose callbacks and captures yield, on a pool of threads that steal each other's fibers.
class StealingPool {
 public:
  static constexpr int threads = 3;

  void work(int thread) {
    boost::fibers::use_scheduling_algorithm<boost::fibers::algo::work_stealing>(threads);
    if (thread == 0) feed();
    finished_.wait();  // a thread steals only while it has no fiber of its own to run
  }

  void expect_a_clean_end() {
    EXPECT_EQ(runs_, added_);
    EXPECT_EQ(loop_.size(), 0U);
    EXPECT_TRUE(counts_add_up(loop_));
  }

 private:
  void feed() {
    while (added_ < 2000 || moves_ < 100) {
      for (int i = 0; i < 50; ++i, ++added_) {
        loop_.post([this, capture = on_destruction([this] { yield(); })] { run(); });
      }
      std::vector<Task> due;
      loop_.take_due(due);
      std::vector<boost::fibers::fiber> fibers;
      fibers.reserve(due.size());
      for (const Task& task : due) fibers.emplace_back(task);
      for (boost::fibers::fiber& fiber : fibers) fiber.join();
    }
  }

  void run() {
    for (int i = 0; i < 3; ++i) {
      const TimerId id = loop_.run_after(1h, [capture = on_destruction([this] { yield(); })] {});
      yield();
      EXPECT_EQ(loop_.cancel(id), CancelResult::cancelled);
    }
    ++runs_;
  }

  void yield() {
    const pid_t before = gettid();
    boost::this_fiber::yield();
    if (gettid() != before) ++moves_;
  }

  int added_ = 0;
  Count runs_ = 0;
  Count moves_ = 0;
  boost::fibers::barrier finished_{threads};
  TimerLoop loop_;
};

// In a child, as a process can set up work stealing only once.
TEST(WorkStealing, CallbacksAndCapturesMayYieldAndBeStolen) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    StealingPool pool;
    on_threads(StealingPool::threads, [&](int thread) { pool.work(thread); });
    pool.expect_a_clean_end();
  }));
}

}  // namespace
}  // namespace belfry::test
