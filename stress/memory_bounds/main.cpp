#include <cstdlib>

#include "memory_bounds/bounds.hpp"
#include "support/named_checks.hpp"
#include "support/verdict.hpp"

namespace stress {

std::uint64_t scaled(std::uint64_t full) {
  // NOLINTNEXTLINE(concurrency-mt-unsafe): nothing here changes the environment
  const char* const percent = std::getenv("BELFRY_BOUNDS_PERCENT");
  const std::uint64_t count =
      percent == nullptr ? full : full / 100 * std::strtoull(percent, nullptr, 10);
  require(count > 0, "BELFRY_BOUNDS_PERCENT is a whole number above zero");
  return count;
}

void cancel_pending(belfry::Scheduler& timers, belfry::TimerId id) {
  require(!id || timers.cancel(id) == belfry::CancelResult::cancelled,
          "a pending timer is cancelled");
}

}  // namespace stress

int main(int argc, char** argv) {
  return stress::run_named_check(argc, argv,
                                 {{"threads", stress::sixteen_threads},
                                  {"cancellers", stress::short_lived_cancellers},
                                  {"stuck", stress::stuck_workers},
                                  {"pending", stress::ten_million_pending},
                                  {"trim", stress::trim_after_a_spike},
                                  {"repeating", stress::repeat_after_a_spike},
                                  {"loops", stress::threads_on_many_loops}});
}
