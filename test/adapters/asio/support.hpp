#pragma once

// What the cases in this folder share. The file that includes them says what `net`, ErrorCode,
// SUITE, HAS_SLOTS, HAS_NEW_TOKENS, NO_LOCKING and `deferred` are. The two Asios cannot share a
// translation unit, but here they share a program.

#include <atomic>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "support/captures.hpp"
#include "support/each_driver.hpp"
#include "support/testing.hpp"
#include "support/waiting.hpp"

namespace belfry::test {
namespace {

/// The driver is chosen at run time, so that each case is compiled once for each Asio.
// NOLINTBEGIN(misc-definitions-in-headers): each includer has its own

using Strand = net::strand<net::io_context::executor_type>;

/// An io_context, a strand of it, and the threads that run it once the test says so.
class Io {
 public:
  ~Io() { stop(); }

  void start() {
    work_.emplace(context.get_executor());
    while (threads_.size() < 3) threads_.emplace_back([this] { context.run(); });
  }
  /// Returns when the context has run out of work.
  void finish() {
    work_.reset();
    threads_.clear();
  }
  void stop() {
    context.stop();
    finish();
  }

  net::io_context context;
  Strand strand{context.get_executor()};

 private:
  std::optional<net::executor_work_guard<net::io_context::executor_type>> work_;
  std::vector<std::jthread> threads_;
};

/// What became of the handlers that it gave out.
struct Outcomes {
  auto handler(const Strand& strand) {
    return net::bind_executor(strand, [this, strand, mortal = Mortal(destroyed)](ErrorCode error) {
      EXPECT_TRUE(strand.running_in_this_thread());
      EXPECT_TRUE(!error || error == net::error::operation_aborted) << error.message();
      ++(error ? aborted : elapsed);
    });
  }
  [[nodiscard]] int called() const { return elapsed + aborted; }

  Count elapsed = 0;
  Count aborted = 0;
  Count destroyed = 0;
};

class SUITE : public EveryDriver {
 protected:
  Scheduler& timers() { return driver->timers(); }
  void run_until_called(int count) {
    driver->run_until([&] { return outcomes.called() == count; });
  }
  template <class T>
  T result_of(std::future<T> future) {
    driver->run_until([&] { return future.wait_for(0s) == std::future_status::ready; });
    return future.get();
  }

  Outcomes outcomes;
  std::unique_ptr<Driver> driver = make_driver();
  std::unique_ptr<Io> io = std::make_unique<Io>();
};

// One more level of macro, so that SUITE is expanded before GoogleTest quotes it.
#define EXPAND(macro, ...) macro(__VA_ARGS__)
#define DRIVER_TEST(name) EXPAND(TEST_P, SUITE, name)
EXPAND(BELFRY_ON_EACH_DRIVER, SUITE);

#define JOIN(suite, part) suite##part
#define JOIN_EXPANDED(suite, part) JOIN(suite, part)
#define SUITE_NAMED(part) JOIN_EXPANDED(SUITE, part)
#define SERVICE_TEST(name) EXPAND(TEST, SUITE_NAMED(OnAService), name)

/// Two connected sockets. What one sends can be read from the other as soon as the call returns.
struct Link {
  explicit Link(net::io_context& context) : near(context), far(context) {
    net::local::connect_pair(near, far);
  }
  void reply() { far.send(net::buffer("x", 1)); }

  net::local::stream_protocol::socket near;
  net::local::stream_protocol::socket far;
};

/// Notes how each of its handlers completed, in order, as in "a:ok b:aborted".
struct Log {
  std::function<void(ErrorCode)> operator()(char name) {
    return [this, name](ErrorCode error) {
      const bool aborted = error == net::error::operation_aborted;
      if (!text.empty()) text += ' ';
      text += std::string{name, ':'} + (aborted ? "aborted" : error ? error.message() : "ok");
    };
  }

  std::string text;
};

/// Stands for a pool that has no lock: only the thread that made it may use it.
struct Arena {
  void change_blocks(int change) {
    EXPECT_EQ(std::this_thread::get_id(), owner);
    blocks += change;
    allocations += change > 0 ? 1 : 0;
  }

  std::thread::id owner = std::this_thread::get_id();
  int blocks = 0;
  int allocations = 0;
  int calls = 0;
};

template <class T>
struct ArenaAllocator {
  using value_type = T;

  explicit ArenaAllocator(Arena& source) noexcept : arena(&source) {}
  template <class U>
  ArenaAllocator(const ArenaAllocator<U>& other) noexcept : arena(other.arena) {}

  T* allocate(std::size_t size) {
    arena->change_blocks(1);
    return std::allocator<T>().allocate(size);
  }
  void deallocate(T* memory, std::size_t size) {
    arena->change_blocks(-1);
    std::allocator<T>().deallocate(memory, size);
  }
  friend bool operator==(ArenaAllocator, ArenaAllocator) = default;

  Arena* arena;
};

struct HandlerInArena {
  using allocator_type = ArenaAllocator<void>;
  [[nodiscard]] allocator_type get_allocator() const noexcept { return allocator_type(*arena); }
  void operator()(ErrorCode /*error*/) const {
    EXPECT_EQ(arena->blocks, 0);
    ++arena->calls;
  }

  Arena* arena;
};

/// Runs the handlers that are ready.
std::size_t poll(net::io_context& context) {
  context.restart();
  return context.poll();
}

/// Calls a function when its turn comes in the shutdown of its context.
struct ShutdownProbe : net::execution_context::service {
  using key_type = ShutdownProbe;
  // NOLINTNEXTLINE(bugprone-throwing-static-initialization): its constructor is empty
  static inline net::execution_context::id id;

  explicit ShutdownProbe(net::execution_context& owner) : service(owner) {}
  void shutdown() override { action(); }

  std::function<void()> action;
};

/// A context whose AsioTimers are on virtual time.
class VirtualIo : public testing::Test {
 protected:
  VirtualIo() { use_scheduler(context, *timers); }

  /// Lets timers and handlers take turns for this long, and gives the log.
  std::string play(Duration duration) {
    timers->advance(duration, [this] { poll(context); });
    return log.text;
  }

  Log log;
  std::optional<VirtualTimers> timers{std::in_place};
  net::io_context context;
};

// NOLINTEND(misc-definitions-in-headers)

}  // namespace
}  // namespace belfry::test
