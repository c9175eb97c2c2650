#pragma once

namespace belfry::detail {

/// One Asio library's names, with no logic. It is the parameter `Asio` throughout this folder.
///
/// It is specialised, in library.ipp, for that library's execution_context. So standalone Asio,
/// Boost.Asio and each version that has a namespace of its own get different symbols from Belfry,
/// and can share a process.
template <class Context>
struct AsioLibrary;

}  // namespace belfry::detail
