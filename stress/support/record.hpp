#pragma once

#include <atomic>
#include <belfry/schedule.hpp>
#include <belfry/tick.hpp>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

namespace stress {

using belfry::Clock;
using belfry::Duration;
using belfry::TimePoint;

class Record;

struct Timer {
  Record* record;
  belfry::TimerId id;
};

/// What a scenario asks of a timer. Actor::add draws the rest.
// NOLINTBEGIN(readability-redundant-member-init): lets designated initializers pass -Wextra
struct Wish {
  Duration delay{};
  Duration period{};
  std::uint64_t at_most = 0;
  /// It ends by a token or a guard, which `tie` sets.
  std::function<belfry::Schedule(const belfry::Schedule&)> tie{};
  std::function<void(Timer self, belfry::Tick&)> on_run{};
  /// Called from the callable's destructor, if it has run.
  std::function<void(Timer self)> on_destruction{};
};
// NOLINTEND(readability-redundant-member-init)

/// An add, or a move that returned true. It took effect at some moment from `began` to `ended`.
struct Move {
  TimePoint began;
  TimePoint ended;
  /// The deadline that it set is no earlier.
  TimePoint floor;
  bool maybe_far_off;
};

/// All that happens to one timer, and the promises about it.
///
/// Its atomics are relaxed wherever they can be, and what the contract makes visible is kept in
/// plain members. So ThreadSanitizer reports an ordering that the library lacks, where a
/// synchronising oracle would have supplied it.
class Record {
 public:
  explicit Record(Wish asked) : wish(std::move(asked)) {}

  // ---- From the callable ----
  void run(belfry::Tick& tick);
  void destroy() noexcept;

  // ---- Just after a call has returned ----
  void saw_cancel(belfry::CancelResult result);
  /// After a call that promises no run in progress and the callable destroyed.
  void saw_end();

  /// Whether a cancel has returned, or the end was seen.
  [[nodiscard]] bool closed() const noexcept { return closed_.load(std::memory_order_acquire); }
  [[nodiscard]] bool destroyed() const noexcept {
    return destructions_.load(std::memory_order_acquire) != 0;
  }
  [[nodiscard]] bool repeats() const noexcept { return wish.period > Duration::zero(); }

  // ---- Once it is destroyed, and no thread uses it ----
  /// `may_vanish`: a stop or a dropped Task may have ended it.
  void audit(bool may_vanish) const;
  [[nodiscard]] std::size_t runs() const noexcept { return runs_.size(); }
  [[nodiscard]] bool cancelled() const noexcept { return cancelled_; }

  const Wish wish;
  belfry::TimerId id;
  /// The add first.
  std::vector<Move> moves;
  /// When `remaining` was asked, if it said far off.
  std::optional<TimePoint> found_far_off;

 private:
  struct Run {
    TimePoint deadline;
    TimePoint entered;
    TimePoint left;
  };

  void allow_no_more_than(std::uint64_t runs) noexcept;
  void require_at_rest();
  void audit_deadline(std::size_t run) const;
  [[nodiscard]] std::vector<Move> maybe_latest(TimePoint from, TimePoint to) const;

  std::vector<Run> runs_;
  belfry::TimerId id_seen_by_runs_;
  bool buried_ = false;
  /// Counts entries and exits, so it is odd during a run.
  std::atomic<std::uint64_t> phase_{0};
  std::atomic<std::uint64_t> allowed_runs_{std::numeric_limits<std::uint64_t>::max()};
  std::atomic<int> destructions_{0};
  std::atomic<bool> cancelled_{false};
  std::atomic<bool> closed_{false};
};

}  // namespace stress
