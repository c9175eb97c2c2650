#pragma once

namespace stress {

/// Called by the library `belfry_stepping`, on whichever thread is in it, before and after every
/// atomic operation of its protocols. Each program that links that library defines it.
void between_steps() noexcept;

}  // namespace stress
