// What a round starts on its context. Each operation has a socket, which its handler either owns to
// the end or drops, and a deadline that either falls among the shutdowns or long after them.

#include <asio/bind_executor.hpp>
#include <asio/local/connect_pair.hpp>
#include <asio/post.hpp>
#include <asio/steady_timer.hpp>
#include <asio/strand.hpp>
#include <chrono>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "scene.hpp"

namespace stress {
namespace {

using namespace std::chrono_literals;

/// Two sockets, of which nothing is ever sent to `near`.
struct Connection {
  explicit Connection(const asio::any_io_executor& executor) : far(executor), near(executor) {
    asio::local::connect_pair(near, far);
  }

  Socket far;  // first, so that it goes last, and a read of `near` never meets the end of its input
  Socket near;
  char byte = 0;
};

belfry::Duration draw_delay(Random& random) {
  if (random.one_in(2)) return 1h;
  return random.up_to(1ms) - 100us;
}

/// Serves as a handler and as a timer's callable.
class Handler {
 public:
  Handler(Scene& scene, std::shared_ptr<void> owned)
      : witness_(scene), owned_(std::move(owned)), drops_(scene.random.one_in(2)) {}

  void operator()(asio::error_code error = {}, std::size_t /*bytes*/ = 0) {
    require(!error || error == asio::error::operation_aborted,
            "an operation expires or is aborted");
    witness_.note_call();
    if (drops_) owned_.reset();
  }

 private:
  Witness witness_;
  std::shared_ptr<void> owned_;
  bool drops_;
};

/// Holds a connection for some turns of its executor, and then lets it go.
void drop_after(int turns, std::shared_ptr<Connection> connection) {
  const asio::any_io_executor executor = connection->near.get_executor();
  asio::post(executor, [turns, connection = std::move(connection)]() mutable {
    if (turns > 0) drop_after(turns - 1, std::move(connection));
  });
}

void start_wait(Scene& scene, const asio::any_io_executor& executor) {
  struct Session {
    explicit Session(const asio::any_io_executor& on) : connection(on), timer(on) {}
    Connection connection;
    belfry::AsioTimer timer;
  };
  const auto session = std::make_shared<Session>(executor);
  for (int waits = scene.random.pick({1, 1, 2}); waits > 0; --waits) {
    session->timer.expires_after(draw_delay(scene.random));
    session->timer.async_wait(Handler(scene, session));
  }
}

void start_sleep(Scene& scene, const asio::any_io_executor& executor) {
  belfry::async_sleep(
      *scene.timers, draw_delay(scene.random),
      asio::bind_executor(executor, Handler(scene, std::make_shared<Connection>(executor))));
}

/// Either the handler owns the socket, or the socket is destroyed with its read pending.
void start_limited_read(Scene& scene, const asio::any_io_executor& executor) {
  auto connection = std::make_shared<Connection>(executor);
  const bool owns = scene.random.one_in(2);
  connection->near.async_read_some(
      asio::buffer(&connection->byte, 1),
      belfry::cancel_after(*scene.timers, draw_delay(scene.random),
                           Handler(scene, owns ? connection : nullptr)));
  if (!owns) drop_after(scene.random.below(12), std::move(connection));
}

void start_timer_with_via(Scene& scene, const asio::any_io_executor& executor) {
  const belfry::Executor target =
      scene.random.one_in(2) ? *scene.executor : belfry::asio_executor(executor);
  scene.timers->after(draw_delay(scene.random))
      .via(target)
      .run(Handler(scene, std::make_shared<Connection>(executor)));
}

}  // namespace

void make_services(Scene& scene) {
  enum class Service { belfrys, reactor, strands, timers };
  std::vector order{Service::belfrys, Service::reactor, Service::strands, Service::timers};
  scene.random.shuffle(order);
  asio::io_context& context = *scene.context;
  for (const Service service : order) {
    switch (service) {
      case Service::belfrys:
        scene.executor = belfry::asio_executor(context.get_executor());
        if (!scene.random.one_in(4)) belfry::use_scheduler(context, *scene.timers);
        break;
      case Service::reactor:
        Socket(context).close();
        break;
      case Service::strands:
        asio::make_strand(context);
        break;
      case Service::timers:
        asio::steady_timer(context).cancel();
        break;
    }
  }
}

void start_operation(Scene& scene) {
  const auto start =
      scene.random.pick({start_wait, start_sleep, start_limited_read, start_timer_with_via});
  start(scene, asio::make_strand(*scene.context));
}

}  // namespace stress
