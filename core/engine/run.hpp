#pragma once

#include <cstdint>

#include "engine/pinned.hpp"
#include "slots/due_run.hpp"

namespace belfry::detail {

/// Tells a due run from a later one of the same timer with the same deadline.
enum class Ticket : std::uint64_t {};

/// For a timer that is Ready in `seen`.
inline Ticket ticket_of(const TimerRef& timer, State seen) noexcept {
  if (!timer.traits.has(Flag::reusable)) return Ticket{static_cast<std::uint64_t>(seen.version())};
  return Ticket{timer.extras()->turns.load(std::memory_order_seq_cst)};
}

struct RunResult {
  bool ran = false;
  /// It is Armed again, and no command says so.
  bool must_file = false;
};

// These do nothing if the claim is stale. Their callers keep the engine alive.

/// Runs the callback here.
bool run(Engine& engine, DueRun due) noexcept;
bool run(Engine& engine, DueRun due, Ticket ticket) noexcept;
/// The same on the timer thread, which can file the timer's next run itself.
RunResult run_and_keep(Engine& engine, DueRun due) noexcept;
/// Counts the run as missed instead.
void skip(Engine& engine, DueRun due, Ticket ticket) noexcept;

/// Tick::stop, for a timer that is not a Timer.
void make_run_last(Engine& engine, TimerId id) noexcept;

}  // namespace belfry::detail
