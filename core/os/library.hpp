#pragma once

namespace belfry::detail::os {

/// Makes dlclose leave in place the shared object that holds this copy of Belfry. Exiting threads
/// come back to its code, and so does another copy's scheduler that it has added timers to. In the
/// main program it does nothing.
///
/// It is done as the object is loaded, so a later call only makes sure that this file is linked.
void keep_library_loaded() noexcept;

}  // namespace belfry::detail::os
