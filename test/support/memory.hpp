#pragma once

// What the kernel says about this process's memory. A sanitizer's own would swamp it.

#include <cstdint>
#include <string>
#include <vector>

namespace belfry::test {

/// The anonymous memory that is resident, counted page by page.
[[nodiscard]] std::int64_t resident_bytes();

/// The same once malloc has given back what is free, so that reusing that cannot hide a cost.
[[nodiscard]] std::int64_t resident_baseline();

/// The mappings for which huge pages have been asked, as /proc/self/maps shows them.
[[nodiscard]] std::vector<std::string> advised_mappings();

}  // namespace belfry::test
