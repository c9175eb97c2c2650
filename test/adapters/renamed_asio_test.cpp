// A second Asio in the program of asio_test.cpp, under another namespace. That is what a version
// with ASIO_VERSION_NAMESPACE is, beside an older one.

#define asio renamed_asio  // NOLINT(readability-identifier-naming)
#include <asio/bind_executor.hpp>
#include <asio/io_context.hpp>
#include <belfry/asio.hpp>
#undef asio

#include <string_view>
#include <typeinfo>

#include "support/testing.hpp"

namespace belfry::test {
namespace {

TEST(RenamedAsio, HasSymbolsOfItsOwnAndWorksBesideTheOther) {
  VirtualTimers timers;
  renamed_asio::io_context context;
  use_scheduler(context, timers);
  int expiries = 0;
  const auto count = [&](renamed_asio::error_code error) { expiries += error ? 0 : 1; };
  AsioTimer timer(context, 1s);
  timer.async_wait(count);
  async_sleep(timers, 1s, renamed_asio::bind_executor(context, count));
  timers.advance(1s);
  context.poll();
  EXPECT_EQ(expiries, 2);

  // With an executor that does not name the library, only Belfry's own parameter can.
  const std::string_view symbol = typeid(AsioTimer::rebind_executor<int>::other*).name();
  EXPECT_NE(symbol.find("renamed_asio17execution_context"), std::string_view::npos) << symbol;
}

}  // namespace
}  // namespace belfry::test
