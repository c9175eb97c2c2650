#pragma once

namespace belfry::detail::os {

/// From now on, dlclose leaves in place the shared object that holds this copy of Belfry: threads
/// and exit handlers may come back to its code at any time. In the main program it does nothing.
///
/// Until a call has returned, it takes the dynamic loader's lock, under which static constructors
/// run. It may be called from one, but not under a lock or a once-flag that one could wait for.
void keep_library_loaded() noexcept;

}  // namespace belfry::detail::os
