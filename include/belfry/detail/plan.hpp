#pragma once

#include <belfry/detail/listen.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/executor.hpp>
#include <belfry/policy.hpp>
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

/// The part of a Plan that a timer keeps in a side block.
struct PlanExtras {
  Duration period{};          // zero: a one-shot, or a calendar
  std::uint64_t at_most = 0;  // zero: no limit
  Duration jitter{};
  Repeat repeat = Repeat::skip_missed;
  bool guarded = false;
  bool routed = false;   // to `executor`
  bool grouped = false;  // with no `group`, it was moved from
  OnStopRequest on_stop_request = OnStopRequest::cancel;
  const char* label = nullptr;
  Listen listen = nullptr;
  std::stop_token token;
  std::weak_ptr<const void> guard;
  Executor executor = Executor::direct();
  std::shared_ptr<Group> group;
  std::shared_ptr<const Calendar> calendar;
};

/// All that a Schedule has been told, checked argument by argument.
struct Plan {
  explicit Plan(std::optional<When> first_run) noexcept : first(first_run) {}

  /// Whether run_after would do the same.
  [[nodiscard]] bool is_only_a_delay() const noexcept {
    return !has_extras && first && first->is_delay && slack == Duration::zero() &&
           resolution == Duration::zero() && priority == Priority::normal && !precise;
  }
  PlanExtras& with_extras() noexcept {
    has_extras = true;
    return extras;
  }

  std::optional<When> first;  // none: one period from now
  Duration slack{};
  Duration resolution{};  // zero: not coarse
  Priority priority = Priority::normal;
  bool precise = false;
  bool has_extras = false;
  PlanExtras extras;
};

}  // namespace belfry::detail
