#include "timer/wait.hpp"

#include <array>
#include <chrono>
#include <cinttypes>
#include <cstdio>

#include "engine/errors.hpp"
#include "os/messages.hpp"

namespace belfry::detail {
namespace {

/// Most callbacks are over after this many looks, which take a few microseconds.
constexpr int looks_before_a_nap = seam::tiny_budgets ? 0 : 200;

/// A nap is an eighth of the wait so far, so a wait lasts little longer than it has to.
constexpr int naps_in_a_wait = 8;
constexpr Duration longest_nap = std::chrono::milliseconds{10};

constexpr std::chrono::seconds patience{10};

void name_awaited(const Engine& engine, TimerKey key) noexcept {
  std::array<char, 96> detail{};
  std::snprintf(detail.data(), detail.size(),
                "the callback, destructor or executor of id %" PRIu64 " has not returned",
                static_cast<std::uint64_t>(key));
  os::print_vital_line("a wait has lasted ten seconds", name_of(engine, key), detail.data());
}

}  // namespace

bool poll_until(const std::function<bool()>& done, Instant limit,
                const std::function<void()>& overdue) noexcept {
  for (int look = 0; look <= looks_before_a_nap; ++look) {
    if (done()) return true;
  }
  const Instant start = read_system_clock(ClockKind::steady);
  bool warned = !overdue;
  for (Instant now = start; now < limit; now = read_system_clock(ClockKind::steady)) {
    if (now - start >= patience && !std::exchange(warned, true)) overdue();
    const Duration nap = larger((now - start) / naps_in_a_wait, Duration{os::brief_nap});
    seam::back_off(smaller(smaller(nap, longest_nap), limit - now));
    if (done()) return true;
  }
  return false;
}

// Only this thread writes its own id there, and it clears that when it leaves. So finding the id
// proves that the thread is inside now.
bool is_inside(const Snapshot& timer, ThreadId thread) noexcept {
  const State state = timer.state;
  if (state.has(Flag::pinned) && timer.engine.pinner.load(std::memory_order_relaxed) == thread)
    return true;
  if (state.is(Phase::running) && timer.traits.recurs()) return timer.log().runner.get() == thread;
  return (state.is(Phase::running) || state.is(Phase::ending)) && state.thread() == thread &&
         timer.slot.outline().is_of(timer.key());
}

bool wait_for(Call& call, TimerKey key, Instant limit,
              const std::function<bool(State)>& enough) noexcept {
  Engine& engine = call.engine;
  const Snapshot timer(engine, index_of(key));
  if (engine.inert() || is_inside(timer, call.thread())) return true;
  const auto done = [&] {
    const State state = timer.slot.state();
    return !state.is_of(key) || state.is(Phase::free) || (enough && enough(state));
  };
  const auto overdue = [&] { name_awaited(engine, key); };
  bool in_time = true;
  call.outside([&] { in_time = poll_until(std::cref(done), limit, std::cref(overdue)); });
  return in_time;
}

}  // namespace belfry::detail
