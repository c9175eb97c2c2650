#include "operations/wait.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <cinttypes>
#include <cstdio>

#include "engine/errors.hpp"
#include "os/stderr.hpp"

namespace belfry::detail {
namespace {

/// Most callbacks are over after this many looks, which take a few microseconds.
constexpr int looks_before_a_sleep = seam::tiny_budgets ? 1 : 200;

/// After this long, a wait names its timer on stderr.
constexpr std::chrono::seconds warning_timeout{10};

void name_awaited(const Engine& engine, TimerKey key) noexcept {
  std::array<char, 96> detail{};
  std::snprintf(detail.data(), detail.size(),
                "the callback, destructor or executor of id %" PRIu64 " has not returned",
                static_cast<std::uint64_t>(key));
  os::print_vital_line("a wait has lasted ten seconds", name_of(engine, key), detail.data());
}

template <class IsOver>
bool wait_until(Engine& engine, TimerKey key, Instant limit, const IsOver& is_over) noexcept {
  for (int look = 0; look < looks_before_a_sleep; ++look) {
    if (is_over()) return true;
  }
  Waiters::Wait wait(engine.waiters, index_of(key));
  Instant now = read_system_clock(ClockKind::steady);
  Instant time_to_warn = now + warning_timeout;
  for (; now < limit; now = read_system_clock(ClockKind::steady)) {
    if (now >= time_to_warn) {
      name_awaited(engine, key);
      time_to_warn = never;
    }
    if (wait.sleep_unless(is_over, std::min(limit, time_to_warn) - now)) return true;
  }
  return false;
}

}  // namespace

// Only this thread writes its own id there, and it clears that when it leaves. So finding the id
// proves that the thread is inside now.
bool is_inside(const Snapshot& timer, ThreadId thread) noexcept {
  const State state = timer.state;
  if (state.has(Flag::pinned) && timer.engine.pinner.load(std::memory_order_relaxed) == thread)
    return true;
  if (state.is(Phase::running) && timer.traits.may_run_again())
    return timer.repeat_state().runner.get() == thread;
  if (!state.is(Phase::running) && !state.is(Phase::ending)) return false;
  return state.thread() == thread && timer.slot.state_without_deadline().is_of(timer.key());
}

bool wait_for(EngineGuard& guard, TimerKey key, Instant limit,
              const std::function<bool(State)>& enough) noexcept {
  Engine& engine = guard.engine;
  const Snapshot timer(engine, index_of(key));
  if (engine.in_forked_child() || is_inside(timer, guard.thread())) return true;
  const auto is_over = [&] {
    const State state = timer.slot.state();
    return !state.is_of(key) || state.is(Phase::free) || (enough && enough(state));
  };
  bool in_time = true;
  guard.call_user_code([&] { in_time = wait_until(engine, key, limit, is_over); });
  return in_time;
}

}  // namespace belfry::detail
