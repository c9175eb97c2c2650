#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <thread>

namespace bench {

using namespace std::chrono_literals;

using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

/// What every timer calls, whichever library runs it.
class Probe {
 public:
  virtual void fire() = 0;

 protected:
  ~Probe() = default;
};

class Callback final : public Probe {
 public:
  void fire() override { body(); }
  std::function<void()> body;
};

/// Counts runs without making the threads that run them share a cache line.
class RunCounter final : public Probe {
 public:
  void fire() override {
    static std::atomic<std::size_t> threads{0};
    thread_local const std::size_t mine = threads++;
    shards_[mine % shards_.size()].runs.fetch_add(1, std::memory_order_release);
  }

  [[nodiscard]] std::int64_t runs() const {
    std::int64_t total = 0;
    for (const Shard& shard : shards_) total += shard.runs.load(std::memory_order_acquire);
    return total;
  }

  /// Gives up after a minute, and leaves the caller's check of the count to fail.
  void wait_for(std::int64_t expected, Duration nap = 500us) const {
    const auto limit = Clock::now() + std::chrono::minutes{1};
    while (runs() < expected && Clock::now() < limit) std::this_thread::sleep_for(nap);
  }

 private:
  struct alignas(64) Shard {
    std::atomic<std::int64_t> runs{0};
  };
  std::array<Shard, 16> shards_;
};

/// The callback of most workloads: one pointer.
struct Call {
  void operator()() const { probe->fire(); }
  Probe* probe;
};

}  // namespace bench
