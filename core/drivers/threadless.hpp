#pragma once

#include <belfry/options.hpp>
#include <memory>
#include <stdexcept>
#include <utility>

#include "engine/engine.hpp"
#include "ordering/agenda.hpp"
#include "os/fork.hpp"

namespace belfry::detail {

/// What TimerLoop and VirtualTimers share: their caller plays the timer thread. A call that runs
/// callbacks holds a reference to this, as a callback may destroy the scheduler.
struct Threadless {
  Threadless(std::shared_ptr<Engine> shared_engine, const Options& options)
      : engine(std::move(shared_engine)),
        agenda(engine->slots(), engine->commands(), engine->clocks()) {
    if (options.executor) {
      throw std::invalid_argument("belfry: Options::executor is only for a TimerService");
    }
  }

  /// For the scheduler's destructor.
  static void shut_down(const std::shared_ptr<Threadless>& driver) noexcept {
    driver->engine->stop(Stop::cancel_pending);
    driver->engine->wait_for_all();
    if (driver->engine->inert()) os::abandon(driver);
  }

  std::shared_ptr<Engine> engine;
  Agenda agenda;
};

}  // namespace belfry::detail
