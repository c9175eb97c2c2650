#pragma once

// What the manual's code takes for granted: the usual headers, and the reader's own application.
#include <cctz/time_zone.h>
#include <spawn.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <algorithm>
#include <asio/awaitable.hpp>
#include <asio/co_spawn.hpp>
#include <asio/detached.hpp>
#include <asio/io_context.hpp>
#include <asio/local/stream_protocol.hpp>
#include <asio/redirect_error.hpp>
#include <asio/strand.hpp>
#include <asio/use_awaitable.hpp>
#include <atomic>
#include <belfry/asio.hpp>
#include <belfry/belfry.hpp>
#include <boost/fiber/fiber.hpp>
#include <chrono>
#include <coroutine>
#include <csignal>
#include <cstdlib>
#include <exception>
#include <functional>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <thread>
#include <unordered_map>
#include <utility>
#include <vector>

#include "scene.hpp"

using namespace std::chrono_literals;

struct Call {
  void abort() { ++aborts; }
  void complete() { ++completions; }

  std::atomic<int> aborts = 0;
  std::atomic<int> completions = 0;
};

/// Each call ends by writing to the object, so that AddressSanitizer sees one that came too late.
class Peer {
 public:
  void ping() { act(&Scene::pings); }
  void close() { act(&Scene::closes); }
  bool try_connect() {
    act(&Scene::attempts);
    return Scene::current().refusals-- <= 0;
  }

 private:
  void act(Times Scene::* record) {
    Scene::current().act(record);
    ++calls_;
  }

  std::atomic<int> calls_ = 0;
};

inline void flush() { Scene::current().act(&Scene::flushes); }
inline void report(std::exception_ptr error) { Scene::current().error.set_exception(error); }
inline void report(std::size_t bytes) { Scene::current().bytes_trimmed += bytes; }
inline void handle_io(const epoll_event& /*event*/) { Scene::current().act(&Scene::io_events); }

inline void search(const std::stop_token& token) {
  Scene::current().before_search(token);
  while (!token.stop_requested() && Scene::current().steps_to_find-- > 0) {
    Scene::current().timers.advance(1ms);
  }
}

using Socket = asio::local::stream_protocol::socket;

/// Its queue is open to the test, which plays the pool's thread.
struct ThreadPool {
  void submit(std::function<void()> job) {
    const std::lock_guard lock(mutex);
    jobs.push_back(std::move(job));
  }

  std::vector<std::function<void()>> take() {
    const std::lock_guard lock(mutex);
    return std::exchange(jobs, {});
  }

  std::mutex mutex;
  std::vector<std::function<void()>> jobs;
};

struct Coroutine {
  // NOLINTNEXTLINE(readability-identifier-naming): the language fixes this name
  struct promise_type {
    Coroutine get_return_object() { return {}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() { ++Scene::current().coroutines_ended; }
    void unhandled_exception() { std::terminate(); }
  };
};
