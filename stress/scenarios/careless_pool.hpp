#pragma once

#include <belfry/task.hpp>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "support/random.hpp"

namespace stress {

/// Runs each Task on any of its threads, and some of them twice at once.
class CarelessPool {
 public:
  enum class Habit { thorough, drops_some, one_at_a_time };

  CarelessPool(Random& random, Habit habit);
  ~CarelessPool();

  void give(const belfry::Task& task);

  /// Under Habit::one_at_a_time it is held around each call. Its holder is a handler on a strand.
  std::mutex strand;

 private:
  void work();
  std::optional<belfry::Task> take();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<belfry::Task> tasks_;
  Random random_;
  Habit habit_;
  bool closing_ = false;
  std::vector<std::jthread> threads_;  // last, so that they are joined first
};

}  // namespace stress
