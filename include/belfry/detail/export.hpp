#pragma once

#include <belfry/detail/requirements.hpp>

/// Marks what the shared library exports. Everything else in it is hidden.
#define BELFRY_API [[gnu::visibility("default")]]
