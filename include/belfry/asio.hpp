#pragma once

// Belfry for standalone Asio. It is header-only: the library itself does not depend on Asio.
// AsioTimer, use_scheduler, asio_executor, async_sleep and cancel_after are declared, with their
// contracts, in detail/asio/api.ipp.

#include <asio/version.hpp>

#if ASIO_VERSION < 101900
#error "belfry: <belfry/asio.hpp> needs Asio 1.19 or later, which has cancellation slots."
#elif !defined(__cpp_exceptions)
#error "belfry: <belfry/asio.hpp> needs exceptions: drop -fno-exceptions and ASIO_NO_EXCEPTIONS."
#else

#include <asio/associator.hpp>
#include <asio/basic_waitable_timer.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/detail/reactor.hpp>
#include <asio/detail/scheduler.hpp>
#include <asio/dispatch.hpp>
#include <asio/execution.hpp>
#include <asio/executor_work_guard.hpp>
#include <asio/post.hpp>
#include <asio/system_executor.hpp>

#define BELFRY_ASIO asio
#define BELFRY_ASIO_VERSION ASIO_VERSION
#define BELFRY_ASIO_ERROR_CODE ::asio::error_code
#define BELFRY_ASIO_HINT_IS_LOCKING ASIO_CONCURRENCY_HINT_IS_LOCKING
#define BELFRY_ASIO_NAMESPACE standalone_asio
#include <belfry/detail/asio/api.ipp>

#endif
