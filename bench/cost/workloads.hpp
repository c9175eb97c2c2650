#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace cost {

using Operations = std::int64_t;

struct Workload {
  std::string_view name;
  /// Warms up, has callgrind dump the counts of one stretch of work, and returns how many
  /// operations that held. It throws if Belfry gives a wrong result.
  Operations (*run)();
};

std::span<const Workload> workloads();

}  // namespace cost
