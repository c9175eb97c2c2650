#pragma once

#include <atomic>
#include <belfry/schedule.hpp>
#include <belfry/tick.hpp>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <vector>

#include "support/history.hpp"

namespace stress {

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
  /// Has the last word on its Schedule.
  std::function<belfry::Schedule(const belfry::Schedule&)> tie{};
  /// Whether what it is tied to, such as a token or a guard, may have ended it or refused it.
  std::function<bool()> severed{};
  std::function<void(Timer self, belfry::Tick&)> on_run{};
  /// Called from the callable's destructor, if it has run.
  std::function<void(Timer self)> on_destruction{};
  /// Called whenever a call that waits for its end has returned.
  std::function<void()> on_end_seen{};
};
// NOLINTEND(readability-redundant-member-init)

/// A call whose result says whether a run was still ahead.
struct Sighting : Span {
  bool run_ahead;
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
  [[nodiscard]] bool severed() const { return wish.severed && wish.severed(); }
  [[nodiscard]] bool repeats() const noexcept { return wish.period > Duration::zero(); }

  // ---- Once it is destroyed, and no thread uses it ----
  /// `may_vanish`: a stop or a dropped Task may have ended it.
  void audit(bool may_vanish) const;
  [[nodiscard]] std::size_t runs() const noexcept { return runs_.size(); }
  [[nodiscard]] bool cancelled() const noexcept { return cancelled_; }

  const Wish wish;
  belfry::TimerId id;
  /// What the actor drew. Another clock's deadline is converted for the Tick, and may gain by it.
  bool on_steady_clock = true;
  bool has_interval = true;
  /// How much later than its target a deadline may be.
  Duration leeway{};
  /// The add first.
  std::vector<Move> moves;
  std::vector<Sighting> sightings;
  /// When `remaining` was asked, if it said far off.
  std::optional<TimePoint> found_far_off;

 private:
  void allow_no_more_than(std::uint64_t runs) noexcept;
  void require_at_rest();
  void audit_not_early(std::size_t run) const;
  void audit_first_deadline() const;
  void audit_sightings(bool may_vanish) const;
  [[nodiscard]] TimePoint earliest_start(std::size_t run) const;
  [[nodiscard]] Span when_set(std::size_t run) const;
  [[nodiscard]] bool has_exact_deadline(std::size_t run) const;
  [[nodiscard]] bool explains(const Move& move, TimePoint moment, std::size_t run) const;

  std::vector<Run> runs_;
  belfry::TimerId id_seen_by_runs_;
  bool buried_ = false;
  /// Counts entries and exits, so it is odd during a run.
  std::atomic<std::uint64_t> phase_{0};
  std::atomic<std::uint64_t> allowed_runs_{std::numeric_limits<std::uint64_t>::max()};
  std::atomic<int> destructions_{0};
  std::atomic<bool> cancelled_{false};
  std::atomic<bool> told_running_{false};
  std::atomic<bool> closed_{false};
};

}  // namespace stress
