#pragma once

#include <atomic>
#include <belfry/scheduler.hpp>
#include <cstdint>
#include <memory>

#include "support/ballast.hpp"
#include "support/verdict.hpp"
#include "support/watchdog.hpp"

namespace stress {

/// A delay that no check outlasts.
inline constexpr std::chrono::hours far_off{1};

/// The light oracle, for one-shots that the Ledger's bookkeeping would disturb: it only counts, and
/// neither allocates nor locks.
class Tally {
 public:
  /// Sixteen bytes, so it lives in the slot.
  class Callback {
   public:
    void operator()() const noexcept {
      require(belfry::Clock::now() >= not_before_, "no callback starts before its deadline");
      ++tally_->runs_;
    }

   private:
    friend class Tally;
    struct CountDestruction {
      void operator()(Tally* tally) const noexcept { --tally->alive_; }
    };

    Callback(Tally& tally, belfry::TimePoint not_before) noexcept
        : tally_(&tally), not_before_(not_before) {}

    std::unique_ptr<Tally, CountDestruction> tally_;
    belfry::TimePoint not_before_;
  };

  /// For a timer that is about to be added with at least this delay, and not moved earlier.
  Callback callback(belfry::Duration delay = {}) noexcept {
    ++alive_;
    return {*this, belfry::Clock::now() + delay};
  }

  /// The same in 64 bytes, the most that is kept without an allocation.
  auto large_callback(belfry::Duration delay = {}) noexcept {
    Ballast<64 - sizeof(Callback)> ballast;
    return [count = callback(delay), ballast] {
      ballast.require_intact();
      count();
    };
  }

  /// Each passes on the result of a call, and counts it.
  belfry::TimerId added(belfry::TimerId id) noexcept {
    if (id) ++accepted_;
    return id;
  }
  belfry::CancelResult cancelled(belfry::CancelResult result) noexcept {
    if (result == belfry::CancelResult::cancelled) ++cancelled_;
    return result;
  }

  [[nodiscard]] std::uint64_t accepted() const noexcept { return accepted_; }
  [[nodiscard]] std::uint64_t runs() const noexcept { return runs_; }
  /// Callables that are not yet destroyed.
  [[nodiscard]] std::int64_t alive() const noexcept { return alive_; }

  /// Waits until every timer has ended, and checks that each did so in one way.
  void settle() const {
    await("no accepted timer is lost", [this] { return alive_ <= 0; });
    require(alive_ == 0, "each callable is destroyed once");
    require(runs_ + cancelled_ == accepted_, "a one-shot either runs once or is cancelled");
  }

 private:
  std::atomic<std::uint64_t> accepted_{0};
  std::atomic<std::uint64_t> cancelled_{0};
  std::atomic<std::uint64_t> runs_{0};
  std::atomic<std::int64_t> alive_{0};
};

/// For a scheduler whose timers have all ended.
inline void require_empty(const belfry::Scheduler& timers) {
  const belfry::Stats stats = timers.stats();
  require(timers.size() == 0, "size() is zero once every timer has ended");
  require(stats.added == stats.finished + stats.cancelled, "added == finished + cancelled");
}

}  // namespace stress
