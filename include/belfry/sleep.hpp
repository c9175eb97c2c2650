#pragma once

#include <belfry/detail/export.hpp>
#include <belfry/detail/timer_spec.hpp>
#include <belfry/timer_id.hpp>
#include <coroutine>
#include <stop_token>
#include <utility>

namespace belfry {

/// What Scheduler::sleep_for and sleep_until return: a standard awaiter, to be awaited while its
/// scheduler lives.
///
/// `co_await` resumes the coroutine exactly once, where callbacks run. It gives true when the time
/// has passed, and false, promptly, when the token or the scheduler is stopped; if that was so
/// beforehand it does not suspend. A sleep that loses its run, to the scheduler's stop or to a
/// dropped Task, resumes with false on the thread that stops or drops, before that call returns.
/// It throws what an add throws.
///
/// A loop that ignores the result would keep a stop from ever returning. So once a stopped
/// scheduler's callback has been refused 1,000 sleeps, the next one suspends for good.
///
/// Destroying a coroutine that is suspended here cancels the timer. That is safe when no resume
/// can begin at the same time.
class [[nodiscard]] BELFRY_API Sleep {
 public:
  /// Only before it is awaited.
  Sleep(Sleep&& other) noexcept
      : Sleep(*other.engine_, other.when_, std::move(other.token_), *other.listener_) {}
  Sleep& operator=(Sleep&&) = delete;
  ~Sleep();

  [[nodiscard]] bool await_ready() noexcept;
  bool await_suspend(std::coroutine_handle<> coroutine);
  // NOLINTNEXTLINE(*-nodiscard): a sleep that nothing stops has no result to look at
  bool await_resume() const noexcept { return elapsed_; }

 private:
  friend class Scheduler;
  class Resumer;

  Sleep(detail::Engine& engine, detail::When when, std::stop_token token,
        const detail::ListenerOps& listener) noexcept
      : engine_(&engine), when_(when), token_(std::move(token)), listener_(&listener) {}

  detail::Engine* engine_;
  detail::When when_;
  std::stop_token token_;
  const detail::ListenerOps* listener_;
  std::coroutine_handle<> coroutine_;  // set while a resume is owed
  TimerId id_;
  bool elapsed_ = false;
  bool abandoned_ = false;
};

}  // namespace belfry
