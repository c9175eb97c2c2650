#pragma once

// The three ways to have a timer on an io_context.

#include <asio/io_context.hpp>
#include <asio/steady_timer.hpp>
#include <belfry/asio.hpp>
#include <belfry/timer_service.hpp>
#include <optional>

#include "harness.hpp"

namespace bench::asio_timers {

/// A context, and the service that its AsioTimers are on, if any.
template <class T>
struct Way {
  using Timer = T;

  Way(std::size_t threads, bool on_a_service) : context(static_cast<int>(threads)) {
    if (!on_a_service) return;
    belfry::use_scheduler(context, service.emplace(belfry::Options{.workers = 0}));
  }

  std::optional<belfry::TimerService> service;
  asio::io_context context;
};

/// Registers `workload(state, way)` for each way.
template <class Workload>
void add_each_way(const Case& which, std::size_t threads, Workload workload) {
  add(which, "steady_timer", [=](benchmark::State& state) {
    Way<asio::steady_timer> way(threads, false);
    workload(state, way);
  });
  for (const bool on_a_service : {false, true}) {
    add(which, on_a_service ? "on_service" : "asio_timer", [=](benchmark::State& state) {
      Way<belfry::AsioTimer> way(threads, on_a_service);
      workload(state, way);
    });
  }
}

}  // namespace bench::asio_timers
