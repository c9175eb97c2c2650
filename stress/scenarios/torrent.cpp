// Sheer numbers, for what shows once in many millions: threads add, move and cancel timers of their
// own at full speed, with no yields. Each timer is still checked, with no shared counter.

#include <algorithm>
#include <atomic>
#include <belfry/timer_service.hpp>
#include <memory>
#include <vector>

#include "scenarios/round.hpp"
#include "scenarios/yields.hpp"
#include "support/tally.hpp"
#include "support/threads.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;
using belfry::CancelResult;

/// Holds one one-shot after another. Its members are plain: the contract orders every access.
class Cell {
 public:
  /// Returns the number of operations.
  unsigned step(belfry::Scheduler& timers, Random& random) {
    const Duration delay = random.up_to(random.pick<Duration>({0us, 50us, 2ms, 2ms}));
    if (id_ && random.one_in(3)) return move(timers, delay);
    const unsigned operations = id_ ? retire(timers) : 0;
    return operations + add(timers, delay, random);
  }

  unsigned finish(belfry::Scheduler& timers) {
    if (!id_) return 0;
    await("no accepted timer is lost", [&] { return !timers.remaining(id_); });
    return retire(timers);
  }

 private:
  struct CountDestruction {
    void operator()(Cell* cell) const noexcept { ++cell->destructions_; }
  };

  unsigned add(belfry::Scheduler& timers, Duration delay, Random& random) {
    runs_ = destructions_ = 0;
    auto callback = [cell = std::unique_ptr<Cell, CountDestruction>(this)] {
      cell->entered_ = Clock::now();
      ++cell->runs_;
    };
    not_before_ = Clock::now() + delay;
    const belfry::TimerId old = id_;
    id_ = random.one_in(4) ? timers.after(delay).coarse(1ms).run(std::move(callback))
                           : timers.run_after(delay, std::move(callback));
    if (!random.one_in(8)) return 1;
    require(timers.cancel(old) == CancelResult::gone, "an old id reaches no new timer");
    return 2;
  }

  unsigned move(belfry::Scheduler& timers, Duration delay) {
    const TimePoint began = Clock::now();
    if (timers.reset(id_, delay)) not_before_ = began + delay;
    return 1;
  }

  unsigned retire(belfry::Scheduler& timers) {
    const bool cancelled = timers.cancel_and_wait(id_) == CancelResult::cancelled;
    require(runs_ == (cancelled ? 0U : 1U), "a one-shot either runs once or is cancelled");
    require(cancelled || entered_ >= not_before_, "no callback starts before its deadline");
    require(destructions_ == 1, "each callable is destroyed once");
    return 1 + runs_;
  }

  belfry::TimerId id_;
  TimePoint not_before_;
  TimePoint entered_;
  unsigned runs_ = 0;
  unsigned destructions_ = 0;
};

}  // namespace

std::uint64_t play_torrent(Round& round) {
  stop_yields();
  belfry::TimerService timers(round.any_options());
  std::atomic<std::uint64_t> total{0};
  on_threads(std::min(round.threads, 8U), round.random, [&](unsigned /*index*/, Random& own) {
    std::vector<Cell> cells(own.pick({16U, 256U, 4'096U}));
    std::uint64_t operations = 0;
    round.repeat(100'000, [&] {
      for (int i = 0; i < 64; ++i) operations += cells[own.below(cells.size())].step(timers, own);
    });
    for (Cell& cell : cells) operations += cell.finish(timers);
    total += operations;
  });
  require_empty(timers);
  return total;
}

}  // namespace stress
