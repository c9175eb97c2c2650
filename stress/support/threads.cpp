#include "support/threads.hpp"

#include <mutex>
#include <shared_mutex>
#include <thread>
#include <vector>

namespace stress {

void on_threads(unsigned count, Random& random,
                const std::function<void(unsigned, Random&)>& body) {
  std::shared_mutex gate;
  std::vector<std::thread> threads;
  threads.reserve(count);
  std::unique_lock closed(gate);
  for (unsigned index = 0; index < count; ++index) {
    threads.emplace_back([&, index, own = random.split()]() mutable {
      gate.lock_shared();
      gate.unlock_shared();
      body(index, own);
    });
  }
  closed.unlock();
  for (std::thread& thread : threads) thread.join();
}

}  // namespace stress
