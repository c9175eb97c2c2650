#pragma once

#include <sys/prctl.h>

#include <condition_variable>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "probe.hpp"

namespace bench {

/// What a team writes for itself: a mutex around a std::map, and a thread on a condition variable.
/// It inserts with a hint, reuses a node to move it, and signals only for a deadline earlier than
/// the one that the thread sleeps to.
class LockedMap {
  using Key = std::pair<Clock::time_point, std::uint64_t>;

 public:
  static constexpr const char* name = "map";
  static constexpr bool timer_is_only_an_id = true;

  struct Timer {
    Timer(LockedMap& /*peer*/, Probe& target) : probe(&target) {}
    Probe* probe;
    Key key;
  };

  ~LockedMap() { stop(); }

  void start(Timer& timer, Duration delay) {
    timer.key = add(Clock::now() + delay, Call{timer.probe});
  }
  void start_at(Timer& timer, Clock::time_point when) { add(when, Call{timer.probe}); }
  void start_critical(Timer& timer, Clock::time_point when) { start_at(timer, when); }
  void repeat(Timer& timer, Duration period) { repeat_at(timer, Clock::now() + period, period); }
  void cancel(Timer& timer) {
    const std::lock_guard lock(mutex_);
    if (const auto found = timers_.find(timer.key); found != timers_.end()) timers_.erase(found);
  }
  void postpone(Timer& timer, Duration delay) {
    const auto when = Clock::now() + delay;
    const std::lock_guard lock(mutex_);
    auto node = timers_.extract(timer.key);
    if (node.empty()) return;
    node.key().first = timer.key.first = when;
    timers_.insert(timers_.end(), std::move(node));
  }
  void post(Probe& probe) { add(Clock::now(), Call{&probe}); }
  void post_low(Probe& probe) { post(probe); }
  void expect(Duration /*delay*/) {}
  void stop() {
    thread_.request_stop();
    if (thread_.joinable()) thread_.join();
  }

 protected:
  void repeat_at(Timer& timer, Clock::time_point when, Duration period) {
    add(when, Call{timer.probe}, period);
  }

  Key add(Clock::time_point when, std::function<void()> callback, Duration period = {}) {
    std::unique_lock lock(mutex_);
    const Key key{when, ++count_};
    timers_.emplace_hint(timers_.end(), key, Entry{std::move(callback), period});
    if (when < alarm_) {
      alarm_ = Clock::time_point::min();
      lock.unlock();
      changed_.notify_one();
    }
    return key;
  }

 private:
  struct Entry {
    std::function<void()> callback;
    Duration period;
  };

  void serve(const std::stop_token& token) {
    prctl(PR_SET_TIMERSLACK, 1);  // or the wait may end 50 us late
    const std::stop_callback on_stop(token, [this] {
      const std::lock_guard lock(mutex_);
      changed_.notify_one();
    });
    std::unique_lock lock(mutex_);
    while (!token.stop_requested()) {
      const auto first = timers_.empty() ? Clock::time_point::max() : timers_.begin()->first.first;
      if (first <= Clock::now()) {
        run_first(lock);
      } else {
        changed_.wait_until(lock, alarm_ = first);
        alarm_ = Clock::time_point::min();
      }
    }
  }

  void run_first(std::unique_lock<std::mutex>& lock) {
    auto node = timers_.extract(timers_.begin());
    lock.unlock();
    node.mapped().callback();
    if (node.mapped().period == Duration::zero()) node = {};
    lock.lock();
    if (node.empty()) return;
    node.key().first += node.mapped().period;
    timers_.insert(timers_.end(), std::move(node));
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::map<Key, Entry> timers_;
  std::uint64_t count_ = 0;
  Clock::time_point alarm_ = Clock::time_point::min();
  std::jthread thread_{[this](const std::stop_token& token) { serve(token); }};
};

}  // namespace bench
