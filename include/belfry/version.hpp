#pragma once

// The version of these headers. The build reads it from here.
// NOLINTBEGIN(modernize-macro-to-enum): for use in #if
#define BELFRY_VERSION_MAJOR 0
#define BELFRY_VERSION_MINOR 4
#define BELFRY_VERSION_PATCH 0
// NOLINTEND(modernize-macro-to-enum)
