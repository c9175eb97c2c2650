#pragma once

// The end of a timer, by the thread that set it Dying.

#include <cstdint>

#include "engine/pinned.hpp"

namespace belfry::detail {

enum class Ending : std::uint8_t { finished, cancelled };

inline void count_end(CallGuard& call, Ending ending) noexcept {
  Counters& counters = call.caller().counters;
  (ending == Ending::finished ? counters.finished : counters.cancelled).add();
  call.engine.admission.leave();
}

/// Destroys the callable, and lets go of all else that the timer has.
void clean_up(Pinned& timer) noexcept;

/// For the last holder of a timer's lease. It is user code: see CallGuard::outside.
void close_lease(const TimerRef& timer) noexcept;

/// The counts come first, so a capture's destructor finds them right.
inline void destroy(Pinned& timer, Ending ending) noexcept {
  count_end(timer.call, ending);
  timer.engine.storage.give_block(timer.call.caller().caches,
                                  timer.slot.state().interval().block());
  if (timer.traits.has(Flag::needs_cleanup)) clean_up(timer);
  timer.slot.bury();
}

inline void end(Pinned& timer, Ending ending) noexcept {
  destroy(timer, ending);
  timer.mark_ended();
}

}  // namespace belfry::detail
