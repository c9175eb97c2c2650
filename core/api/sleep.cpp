#include <belfry/sleep.hpp>
#include <cstdint>
#include <new>
#include <utility>

#include "operations/add.hpp"
#include "operations/cancel.hpp"
#include "operations/stop.hpp"

namespace belfry {
namespace {

/// A coroutine that heeds the result of a sleep will not ask for this many more after a stop.
constexpr unsigned most_refused_sleeps = 1000;

/// Whether this thread is going round a loop that ignores the stop, and so holds that stop up.
bool ignores_the_stop(detail::Engine& engine) noexcept {
  std::uint64_t runs_and_ends = 0;
  if (const detail::EngineGuard guard(engine); guard) {
    const detail::Counters& counts = guard.thread_state().counters;
    runs_and_ends = counts.runs.get() + counts.finished.get() + counts.cancelled.get();
  }
  detail::ThisThread& thread = engine.library.this_thread();
  if (std::exchange(thread.runs_and_ends, runs_and_ends) != runs_and_ends)
    thread.refused_sleeps = 0;
  thread.refused_sleeps = (thread.refused_sleeps + 1) % (most_refused_sleeps + 1);
  return thread.refused_sleeps == 0 && !engine.in_forked_child() && is_inside(engine);
}

}  // namespace

/// A sleep's callable. It resumes the coroutine when it is run or, failing that, when it is
/// destroyed. The slot lets only one thread do either, which makes the resume exactly once.
class Sleep::Resumer {
 public:
  /// This lives on the stack of await_suspend, which must not touch the Sleep once the timer is
  /// published.
  struct Source {
    Sleep* sleep;
    std::coroutine_handle<> coroutine;
    bool accepted = false;
  };

  static void construct(void* storage, void* from, TimerId id) {
    Source& source = *static_cast<Source*>(from);
    source.accepted = true;
    source.sleep->id_ = id;
    source.sleep->coroutine_ = source.coroutine;
    new (storage) Resumer(source.sleep);
  }
  static void invoke(void* storage, Tick& /*tick*/) { at(storage).resume(true); }
  static void destroy(void* storage) noexcept { at(storage).resume(false); }
  static const char* name() noexcept { return "belfry::Sleep"; }
  static constexpr detail::CallableOps ops{construct, invoke, destroy, name};

 private:
  explicit Resumer(Sleep* sleep) noexcept : sleep_(sleep) {}

  static Resumer& at(void* storage) noexcept {
    return *std::launder(static_cast<Resumer*>(storage));
  }

  void resume(bool ran) {
    Sleep* const sleep = std::exchange(sleep_, nullptr);
    if (sleep == nullptr || !sleep->coroutine_) return;
    sleep->elapsed_ = ran && !sleep->token_.stop_requested();
    std::exchange(sleep->coroutine_, nullptr).resume();
  }

  Sleep* sleep_;
};

Sleep::~Sleep() {
  if (std::exchange(coroutine_, nullptr)) cancel(*engine_, id_);
}

bool Sleep::await_ready() noexcept {
  elapsed_ = false;
  if (!engine_->stopped()) return token_.stop_requested();
  abandoned_ = ignores_the_stop(*engine_);
  return !abandoned_;
}

bool Sleep::await_suspend(std::coroutine_handle<> coroutine) {
  if (abandoned_) return true;
  const bool has_token = token_.stop_possible();
  detail::TimerSpec spec;
  spec.set_first(when_);
  if (has_token) {
    detail::SpecExtras& extras = spec.extras.edit();
    extras.token = token_;
    extras.listener = listener_;
    extras.on_stop_request = detail::OnStopRequest::run_now;  // to resume where callbacks run
  }
  Resumer::Source source{this, coroutine};
  add(*engine_, spec, {&Resumer::ops, &source}, detail::AtLimit::fail);
  return source.accepted;
}

}  // namespace belfry
