#pragma once

// No check has a time limit of its own, which a loaded machine could miss. It waits for what must
// happen, and the watchdog decides when that has become a hang.

#include <atomic>
#include <chrono>
#include <thread>

namespace stress {

/// Fails the process if `heartbeat` is not called for this long. It counts its own ticks, so time
/// during which the whole process is stopped does not count.
class Watchdog {
 public:
  static constexpr std::chrono::seconds default_patience{60};

  explicit Watchdog(std::chrono::seconds patience = default_patience);
  ~Watchdog();

 private:
  std::atomic<bool> dismissed_{false};
  std::thread thread_;
};

void heartbeat() noexcept;

/// What the watchdog says, if a hang comes next. The text must be a literal.
void expect(const char* promise) noexcept;

/// Keeps the CPU, to place the next step more finely than a sleep can.
void spin_for(std::chrono::nanoseconds duration) noexcept;

/// Polls until `holds()`, without calling the library, so it wakes nobody. It spins at first, to
/// return while the thread that it waited for is still finishing.
template <class Condition>
void await(const char* promise, const Condition& holds) {
  constexpr int spins = 100;
  for (int polls = 0; !holds(); ++polls) {
    expect(promise);
    if (polls < spins) {
      spin_for(std::chrono::nanoseconds{200});
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds{20});
    }
  }
  expect(nullptr);
}

}  // namespace stress
