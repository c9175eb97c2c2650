#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/export.hpp>
#include <belfry/detail/listen.hpp>
#include <belfry/detail/traits.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/executor.hpp>
#include <belfry/time.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>

namespace belfry::detail {

struct Engine;
class Group;

using Calendar = std::function<std::optional<WallTime>(WallTime after)>;

enum class OnStopRequest : std::uint8_t { cancel, run_now };
enum class AtLimit : std::uint8_t { fail, give_empty_id };

/// All that a Schedule has been told, checked argument by argument.
struct Plan {
  // Once these are inlined, the compiler sees that a temporary's empty members need no work.
  [[gnu::always_inline]] Plan() = default;
  Plan(const Plan&) = default;
  [[gnu::always_inline]] Plan(Plan&&) = default;
  Plan& operator=(const Plan&) = default;
  Plan& operator=(Plan&&) = default;
  [[gnu::always_inline]] ~Plan() = default;

  /// Whether `first` and `traits` say it all.
  [[nodiscard]] bool is_brief() const noexcept {
    return !has_extras && !traits.recurs() && jitter == Duration::zero();
  }

  When first;
  Traits traits;
  Duration period{};
  Duration jitter{};
  bool has_first = false;  // otherwise the first run is one period away

  // A timer keeps the rest in a side block.
  bool has_extras = false;
  bool grouped = false;  // with no `group`, that was moved from
  OnStopRequest on_stop_request = OnStopRequest::cancel;
  std::uint64_t at_most = 0;  // zero: no limit
  const char* label = nullptr;
  Listen listen = nullptr;
  std::stop_token token;
  std::weak_ptr<const void> guard;
  TargetRef executor;
  std::shared_ptr<Group> group;
  std::shared_ptr<const Calendar> calendar;
};

// These add a one-shot that needs no Plan.
[[nodiscard]] BELFRY_API TimerId add_after(Engine& engine, Duration delay, CallableSource callable);
[[nodiscard]] BELFRY_API TimerId add_brief(Engine& engine, When first, Traits traits,
                                           CallableSource callable);

/// Whether a guard was ever given an owner, which may have expired since.
inline bool has_had_an_owner(const std::weak_ptr<const void>& guard) noexcept {
  const std::weak_ptr<const void> nobody;
  return guard.owner_before(nobody) || nobody.owner_before(guard);
}

}  // namespace belfry::detail
