#pragma once

#include <belfry/belfry.hpp>
#include <chrono>
#include <cstddef>
#include <functional>
#include <future>
#include <mutex>
#include <stop_token>
#include <thread>
#include <vector>

using Times = std::vector<std::chrono::milliseconds>;

/// One test's view of application.hpp: how it behaves, and when it did what, on virtual time.
class Scene {
 public:
  Scene() { current_scene = this; }

  static Scene& current() { return *current_scene; }

  [[nodiscard]] std::chrono::milliseconds elapsed() const {
    return std::chrono::floor<std::chrono::milliseconds>(timers.now() - start_);
  }

  void act(Times Scene::* record) {
    {
      const std::lock_guard lock(mutex_);
      (this->*record).push_back(elapsed());
    }
    work();
  }

  /// For a record that other threads are adding to.
  [[nodiscard]] std::size_t count(const Times& record) {
    const std::lock_guard lock(mutex_);
    return record.size();
  }

  /// What each action does, once it is recorded.
  std::function<void()> work = [] {};
  std::function<void(const std::stop_token&)> before_search = [](const std::stop_token&) {};
  int refusals = 0;
  int steps_to_find = 0;

  Times flushes, pings, closes, attempts, io_events;
  std::promise<void> error;
  std::size_t bytes_trimmed = 0;
  int coroutines_ended = 0;

  belfry::VirtualTimers timers;

 private:
  static inline Scene* current_scene = nullptr;

  std::mutex mutex_;
  belfry::TimePoint start_ = timers.now();
};

/// Whether `condition` comes true within a minute.
inline bool eventually(const std::function<bool()>& condition) {
  const auto limit = belfry::Clock::now() + std::chrono::minutes(1);
  while (!condition()) {
    if (belfry::Clock::now() > limit) return false;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  return true;
}
