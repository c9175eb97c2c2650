#include <belfry/asio.hpp>

#include <asio/bind_cancellation_slot.hpp>
#include <asio/bind_executor.hpp>
#include <asio/cancellation_signal.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/experimental/awaitable_operators.hpp>
#include <asio/experimental/parallel_group.hpp>
#include <asio/io_context.hpp>
#include <asio/io_context_strand.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/read.hpp>
#include <asio/redirect_error.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <asio/thread_pool.hpp>
#include <asio/use_awaitable.hpp>
#include <asio/use_future.hpp>
#include <asio/version.hpp>

#define SUITE StandaloneAsio
#define NO_LOCKING ASIO_CONCURRENCY_HINT_UNSAFE
#define HAS_SLOTS 1
#define HAS_NEW_TOKENS (ASIO_VERSION >= 103100)

#if HAS_NEW_TOKENS
#include <asio/any_completion_handler.hpp>
#include <asio/append.hpp>
#include <asio/as_tuple.hpp>
#include <asio/bind_allocator.hpp>
#include <asio/bind_immediate_executor.hpp>
#include <asio/cancel_after.hpp>
#include <asio/cancel_at.hpp>
#include <asio/consign.hpp>
#include <asio/deferred.hpp>
#include <asio/experimental/promise.hpp>
#include <asio/experimental/use_promise.hpp>
#include <asio/prepend.hpp>
using asio::deferred;
#else
#include <asio/experimental/deferred.hpp>
using asio::experimental::deferred;
#endif

namespace net = asio;
using ErrorCode = asio::error_code;

#include "adapters/asio/allocation_cases.hpp"
#include "adapters/asio/cancel_after_cases.hpp"
#include "adapters/asio/default_cases.hpp"
#include "adapters/asio/executor_cases.hpp"
#include "adapters/asio/scheduler_cases.hpp"
#include "adapters/asio/sleep_cases.hpp"
#include "adapters/asio/timer_cases.hpp"
#include "adapters/asio/token_cases.hpp"
