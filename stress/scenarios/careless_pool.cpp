#include "scenarios/careless_pool.hpp"

namespace stress {

CarelessPool::CarelessPool(Random& random, Habit habit) : random_(random.split()), habit_(habit) {
  for (int i = 0; i < 3; ++i) threads_.emplace_back([this] { work(); });
}

CarelessPool::~CarelessPool() {
  std::unique_lock lock(mutex_);
  closing_ = true;
  lock.unlock();
  changed_.notify_all();
}

void CarelessPool::give(const belfry::Task& task) {
  const std::lock_guard lock(mutex_);
  if (habit_ == Habit::drops_some && random_.one_in(8)) return;
  tasks_.push_back(task);
  if (random_.one_in(4)) tasks_.push_back(task);
  changed_.notify_all();
}

void CarelessPool::work() {
  while (const std::optional<belfry::Task> task = take()) {
    std::unique_lock turn(strand, std::defer_lock);
    if (habit_ == Habit::one_at_a_time) turn.lock();
    (*task)();
  }
}

std::optional<belfry::Task> CarelessPool::take() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return closing_ || !tasks_.empty(); });
  if (tasks_.empty()) return std::nullopt;
  belfry::Task task = std::move(tasks_.front());
  tasks_.pop_front();
  return task;
}

}  // namespace stress
