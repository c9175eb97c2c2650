#pragma once

// The lines that Belfry prints on stderr. A timer matters more than a line, so a line that stderr
// has no room for is left out. The next line that is printed says how many were.
//
// Any thread may call these functions. They take no lock of stdio's, are no cancellation points,
// and leave the flags of stderr as they were.

#include <string_view>

namespace belfry::detail::os {

/// Prints "belfry: <context>: <detail>", and then " (timer <timer>)" unless `timer` is empty. A
/// flood is cut down to a few lines a second.
void print_line(const char* context, std::string_view timer, const char* detail) noexcept;

/// As print_line, but a flood does not keep this line out, and the process may end straight after
/// it. It is for a thread that is stuck or about to abort, as it may take a tenth of a second.
void print_vital_line(const char* context, std::string_view timer, const char* detail) noexcept;

}  // namespace belfry::detail::os
