#include "engine/calendar.hpp"

#include <belfry/detail/when.hpp>
#include <chrono>

#include "engine/errors.hpp"

namespace belfry::detail {

[[gnu::noinline]] std::optional<Instant> ask(const Calendar& calendar, Instant after) {
  const WallTime argument{std::chrono::floor<WallTime::duration>(after.time_since_epoch())};
  const std::optional<WallTime> answer = calendar(argument);
  if (!answer) return std::nullopt;
  if (*answer <= argument)
    refuse_argument("calendar", "gave a time that is not after its argument");
  return plus(epoch, to_nanoseconds(answer->time_since_epoch()));
}

CalendarAnswer ask_for_next(const TimerRef& timer, Instant now, bool corrected) noexcept {
  const RareExtras& rare = *timer.extras()->rare;
  const Instant last = rare.last_deadline.load(std::memory_order_relaxed);
  const bool from_now = corrected || last - now > largest_adjustment;
  CalendarAnswer answer;
  answer.failed = !attempt_for(timer, [&] {
    std::optional<Instant> next = ask(rare.calendar, from_now ? now : larger(now, last));
    if (next == last) next = ask(rare.calendar, last);
    answer.deadline = next;
  });
  return answer;
}

}  // namespace belfry::detail
