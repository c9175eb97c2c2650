#pragma once

// Belfry for Boost.Asio. It is header-only: the library itself does not depend on Boost.
// AsioTimer, use_scheduler, asio_executor, async_sleep and cancel_after are declared, with their
// contracts, in detail/asio/api.ipp. Cancellation slots and cancel_after need Boost 1.77.

#include <boost/version.hpp>

#if BOOST_VERSION < 107400
#error "belfry: <belfry/boost_asio.hpp> needs Boost 1.74 or later."
#elif !defined(__cpp_exceptions)
#error "belfry: <belfry/boost_asio.hpp> needs exceptions: drop -fno-exceptions."
#else

#include <utility>

// After <utility>, which Boost 1.74 needs and does not include.
#include <boost/asio/basic_waitable_timer.hpp>
#include <boost/asio/detail/reactor.hpp>
#include <boost/asio/detail/scheduler.hpp>
#include <boost/asio/dispatch.hpp>
#include <boost/asio/execution.hpp>
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/system_executor.hpp>
#include <boost/asio/version.hpp>
#if BOOST_ASIO_VERSION >= 101900
#include <boost/asio/associator.hpp>
#include <boost/asio/cancellation_signal.hpp>
#endif

#define BELFRY_ASIO boost::asio
#define BELFRY_ASIO_VERSION BOOST_ASIO_VERSION
#define BELFRY_ASIO_ERROR_CODE ::boost::system::error_code
#define BELFRY_ASIO_HINT_IS_LOCKING BOOST_ASIO_CONCURRENCY_HINT_IS_LOCKING
#define BELFRY_ASIO_NAMESPACE boost_asio
#include <belfry/detail/asio/api.ipp>

#endif
