#include <belfry/boost_asio.hpp>

#include <boost/asio/bind_executor.hpp>
#include <boost/asio/co_spawn.hpp>
#include <boost/asio/detached.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/io_context_strand.hpp>
#include <boost/asio/local/connect_pair.hpp>
#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/read.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/strand.hpp>
#include <boost/asio/thread_pool.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/use_future.hpp>

#define SUITE BoostAsio
#define NO_LOCKING BOOST_ASIO_CONCURRENCY_HINT_UNSAFE
#define HAS_SLOTS (BOOST_VERSION >= 107700)
#define HAS_NEW_TOKENS (BOOST_VERSION >= 108600)

#if HAS_SLOTS
#include <boost/asio/bind_cancellation_slot.hpp>
#include <boost/asio/cancellation_signal.hpp>
#include <boost/asio/experimental/awaitable_operators.hpp>
#include <boost/asio/experimental/parallel_group.hpp>
#endif
#if HAS_NEW_TOKENS
#include <boost/asio/any_completion_handler.hpp>
#include <boost/asio/append.hpp>
#include <boost/asio/as_tuple.hpp>
#include <boost/asio/bind_allocator.hpp>
#include <boost/asio/bind_immediate_executor.hpp>
#include <boost/asio/cancel_after.hpp>
#include <boost/asio/cancel_at.hpp>
#include <boost/asio/consign.hpp>
#include <boost/asio/deferred.hpp>
#include <boost/asio/experimental/promise.hpp>
#include <boost/asio/experimental/use_promise.hpp>
#include <boost/asio/prepend.hpp>
using boost::asio::deferred;
#elif HAS_SLOTS
#include <boost/asio/experimental/deferred.hpp>
using boost::asio::experimental::deferred;
#endif

namespace net = boost::asio;
using ErrorCode = boost::system::error_code;

#include "adapters/asio/allocation_cases.hpp"
#include "adapters/asio/cancel_after_cases.hpp"
#include "adapters/asio/default_cases.hpp"
#include "adapters/asio/executor_cases.hpp"
#include "adapters/asio/scheduler_cases.hpp"
#include "adapters/asio/sleep_cases.hpp"
#include "adapters/asio/timer_cases.hpp"
#include "adapters/asio/token_cases.hpp"
