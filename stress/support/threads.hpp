#pragma once

#include <functional>

#include "support/random.hpp"

namespace stress {

/// Runs `body(index, its own generator)` on `count` new threads that start together, and joins
/// them.
void on_threads(unsigned count, Random& random, const std::function<void(unsigned, Random&)>& body);

}  // namespace stress
