#pragma once

#include <cstddef>

namespace stress {

/// What this process holds, from /proc. Resident memory includes mapped files here, as the kernel
/// keeps a peak only of that total.
std::size_t resident_bytes();
std::size_t peak_resident_bytes();
std::size_t mapped_bytes();
std::size_t open_descriptors();
std::size_t running_threads();

}  // namespace stress
