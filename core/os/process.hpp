#pragma once

// The process around Belfry: loading the library, what a forked child inherits, and randomness.

#include <cstdint>
#include <memory>

namespace belfry::detail::os {

/// Keeps an object for ever, where a leak checker can see it. For what a child inherits: other
/// threads may have been changing it at the fork, so it cannot be destroyed.
void abandon(std::shared_ptr<void> object) noexcept;

/// A number that differs from call to call and from process to process. It is no secret.
[[nodiscard]] std::uint64_t random_seed() noexcept;

}  // namespace belfry::detail::os
