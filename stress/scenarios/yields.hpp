#pragma once

#include "support/random.hpp"

namespace stress {

/// Draws how often threads give way between the library's atomic steps from now on, which may be
/// never, and the seed from which each decides where.
void reseed_yields(Random& random) noexcept;

/// Until the next draw, threads give way only where the kernel makes them.
void stop_yields() noexcept;

}  // namespace stress
