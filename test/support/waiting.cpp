#include "support/waiting.hpp"

#include <utility>
#include <vector>

#include "support/proc.hpp"

namespace belfry::test {

void eventually(const std::function<bool()>& condition) {
  while (!condition()) std::this_thread::yield();
}

void let_time_pass(Duration duration) { std::this_thread::sleep_until(Clock::now() + duration); }

void spin_until(TimePoint moment) {
  while (Clock::now() < moment) {
  }
}

void on_threads(int count, const std::function<void(int)>& body) {
  std::latch start(count);
  std::vector<std::jthread> threads;
  threads.reserve(static_cast<std::size_t>(count));
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([&, i] {
      start.arrive_and_wait();
      body(i);
    });
  }
}

BlockingCall::BlockingCall(std::function<void()> call)
    : thread_([this, call = std::move(call)] {
        id_ = gettid();
        call();
        returned_ = true;
      }) {}

bool BlockingCall::blocks() const {
  eventually([this] { return returned_ || (id_ != 0 && is_asleep(id_)); });
  return !returned_;
}

}  // namespace belfry::test
