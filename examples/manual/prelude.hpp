#pragma once

// What the manual's code takes for granted: the usual headers, and the reader's own application.
#include <pthread.h>
#include <sched.h>
#include <sys/epoll.h>

#include <belfry/belfry.hpp>
#include <chrono>
#include <coroutine>
#include <exception>
#include <functional>
#include <iostream>
#include <memory>
#include <mutex>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

using namespace std::chrono_literals;

struct Call {
  void abort();
  void complete();
};

struct Peer {
  void ping();
  void close();
  bool try_connect();
};

struct ThreadPool {
  void submit(std::function<void()> job);
};

struct Coroutine {
  // NOLINTNEXTLINE(readability-identifier-naming): the language fixes this name
  struct promise_type {
    Coroutine get_return_object();
    std::suspend_never initial_suspend();
    std::suspend_never final_suspend() noexcept;
    void return_void();
    void unhandled_exception();
  };
};

void flush();
void report(std::exception_ptr error);
void handle_io(const epoll_event& event);
