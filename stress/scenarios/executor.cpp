// A careless executor runs each Task on any of its threads, some twice at once and some never, and
// still holds some when the service is stopped and destroyed.

#include <belfry/timer_service.hpp>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "scenarios/round.hpp"

namespace stress {
namespace {

class CarelessPool {
 public:
  CarelessPool(Random& random, bool drops) : random_(random.split()), drops_(drops) {
    for (int i = 0; i < 3; ++i) {
      threads_.emplace_back([this] {
        while (const std::optional<belfry::Task> task = take()) (*task)();
      });
    }
  }

  ~CarelessPool() {
    std::unique_lock lock(mutex_);
    closing_ = true;
    lock.unlock();
    changed_.notify_all();
  }

  void give(const belfry::Task& task) {
    const std::lock_guard lock(mutex_);
    if (drops_ && random_.one_in(8)) return;
    tasks_.push_back(task);
    if (random_.one_in(4)) tasks_.push_back(task);
    changed_.notify_all();
  }

 private:
  std::optional<belfry::Task> take() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return closing_ || !tasks_.empty(); });
    if (tasks_.empty()) return std::nullopt;
    belfry::Task task = std::move(tasks_.front());
    tasks_.pop_front();
    return task;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<belfry::Task> tasks_;
  Random random_;
  bool drops_;
  bool closing_ = false;
  std::vector<std::jthread> threads_;  // last, so that they are joined first
};

}  // namespace

std::uint64_t play_executor(Round& round) {
  const bool drops = round.random.one_in(2);
  const bool stops = round.random.one_in(3);
  CarelessPool pool(round.random, drops);
  belfry::Options options = round.any_options();
  options.executor = [&](belfry::Task task) { pool.give(task); };
  belfry::TimerService timers(options);
  Ledger ledger(timers, round.random);
  if (drops || stops) ledger.allow_vanishing();

  round.crowd(ledger);
  if (stops) timers.stop(round.random.pick({belfry::Stop::cancel_pending, belfry::Stop::run_due}));
  return ledger.settle();
}

}  // namespace stress
