#pragma once

#include <belfry/detail/plan.hpp>
#include <optional>

#include "engine/pinned.hpp"

namespace belfry::detail {

/// The calendar's first time after `after`, if it has one. It is user code, and throws what that
/// throws, or std::invalid_argument for a time that is no later.
std::optional<Instant> ask(const Calendar& calendar, Instant after);

/// What a timer's calendar says, with any error reported.
struct CalendarAnswer {
  std::optional<Instant> deadline;
  bool failed = false;
};

/// Its next deadline after the present and after its latest run's; but if that run's is far in the
/// future, the clock has been corrected since, and it only must not be repeated. It is user code:
/// see CallGuard::outside.
CalendarAnswer ask_for_next(const TimerRef& timer, Instant now, bool corrected) noexcept;

}  // namespace belfry::detail
