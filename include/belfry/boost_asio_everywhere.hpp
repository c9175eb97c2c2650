#pragma once

// Makes each boost::asio::basic_waitable_timer of the steady clock an AsioTimer, with any executor.
// The timeouts of Beast, and Asio's own cancel_after, then follow use_scheduler. A context with no
// use_scheduler is unaffected.
//
// This header must come first in every file of the program, or the files disagree on what a
// steady_timer is. So let the compiler put it there: -include belfry/boost_asio_everywhere.hpp.

#include <belfry/boost_asio.hpp>
#include <belfry/detail/asio/waitable_timer.hpp>

template <class WaitTraits, class IoExecutor>
class boost::asio::basic_waitable_timer<belfry::Clock, WaitTraits, IoExecutor>
    : public belfry::detail::WaitableTimer<
          boost::asio::basic_waitable_timer,
          belfry::detail::AsioLibrary<boost::asio::execution_context>, WaitTraits, IoExecutor> {
 public:
  using basic_waitable_timer::WaitableTimer::WaitableTimer;
};
