#include <belfry/belfry.h>

#include <belfry/detail/callable.hpp>
#include <belfry/timer.hpp>
#include <belfry/timer_loop.hpp>
#include <belfry/timer_service.hpp>
#include <cerrno>
#include <exception>
#include <memory>
#include <new>
#include <stdexcept>
#include <system_error>
#include <type_traits>
#include <utility>

/// One of the two drivers, and the scheduler that it is.
struct belfry_timers {  // NOLINT(readability-identifier-naming): a name for C
  belfry::Scheduler* scheduler;
  belfry::TimerLoop* loop;  // null for a service
};

struct belfry_timer {  // NOLINT(readability-identifier-naming): a name for C
  belfry::Timer timer;
};

namespace belfry::detail {
namespace {

/// What a timer added from C keeps in its slot.
struct CCallback {
  void operator()() const { run(arg); }

  belfry_fn* run;
  belfry_fn* release;
  void* arg;
};

/// An add from C, on the caller's stack.
struct CAdd : CCallback {
  belfry_id* out;
  bool* accepted;
};

}  // namespace

/// Stores only the CCallback. An add can no longer fail once it has been constructed, and the timer
/// cannot yet run: that is the moment to write the id, and from which `release` is owed.
template <>
struct InPlace<CAdd, CAdd> {
  using Stored = InPlace<CCallback, CCallback>;
  static_assert(sizeof(CCallback) <= inline_size);

  static void construct(void* storage, void* source, TimerId id) {
    const CAdd& add = *static_cast<CAdd*>(source);
    if (add.out != nullptr) *add.out = id.raw();
    *add.accepted = true;
    ::new (storage) CCallback(static_cast<const CCallback&>(add));
  }
  static void destroy(void* storage) noexcept {
    const CCallback& callback = Stored::get(storage);
    if (callback.release != nullptr) callback.release(callback.arg);
  }
  static constexpr CallableOps ops{construct, Stored::invoke, destroy, name_of<CCallback>};
};

namespace {

/// The int that `call` returns, or the negative errno for what it throws.
template <class Call>
int errno_of(const Call& call) noexcept {
  try {
    return call();
  } catch (const TooManyTimers&) {
    return -EAGAIN;
  } catch (const std::system_error& error) {
    return -error.code().value();
  } catch (const std::invalid_argument&) {
    return -EINVAL;
  } catch (const std::exception&) {  // bad_alloc, or a length_error for the same reason
    return -ENOMEM;
  }
}

template <class Driver>
int new_handle(belfry_timers** out, int workers) noexcept {
  if (out == nullptr) return -EINVAL;
  *out = nullptr;
  if (workers < -1) return -EINVAL;
  return errno_of([&] {
    Options options;
    if (workers >= 0) options.workers = static_cast<unsigned>(workers);
    auto handle = std::make_unique<belfry_timers>();
    auto* const driver = std::make_unique<Driver>(std::move(options)).release();
    handle->scheduler = driver;
    if constexpr (std::is_same_v<Driver, TimerLoop>) handle->loop = driver;
    *out = handle.release();
    return 0;
  });
}

/// After `add`, the handle and `*out` may be gone: the callback may have freed them.
template <class Add>
int add_from_c(belfry_timers* timers, CCallback callback, belfry_id* out, const Add& add) noexcept {
  if (out != nullptr) *out = 0;
  if (timers == nullptr || callback.run == nullptr) return -EINVAL;
  return errno_of([&] {
    bool accepted = false;
    add(*timers->scheduler, CAdd{callback, out, &accepted});
    return accepted ? 0 : -ECANCELED;
  });
}

/// The callback of a belfry_timer. The timer shares it with the call that makes the timer, because
/// a stop may end the timer during that call, and `release` may free the handle or what holds it.
struct CTimerCallback : CCallback {
  explicit CTimerCallback(CCallback callback) noexcept : CCallback(callback) {}
  CTimerCallback(const CTimerCallback&) = delete;
  CTimerCallback& operator=(const CTimerCallback&) = delete;
  ~CTimerCallback() {
    if (accepted && release != nullptr) release(arg);
  }

  bool accepted = false;
};

int new_timer(belfry_timers* timers, CCallback callback, belfry_timer** out) noexcept {
  if (out == nullptr) return -EINVAL;
  *out = nullptr;
  if (timers == nullptr || callback.run == nullptr) return -EINVAL;
  return errno_of([&] {
    const auto shared = std::make_shared<CTimerCallback>(callback);
    auto handle = std::make_unique<belfry_timer>();
    handle->timer = timers->scheduler->make_timer([shared] { (*shared)(); });
    if (!handle->timer.id()) return -ECANCELED;
    shared->accepted = true;
    *out = handle.release();
    return 0;
  });
}

belfry_cancel_result for_c(CancelResult result) noexcept {
  if (result == CancelResult::cancelled) return BELFRY_CANCELLED;
  return result == CancelResult::running ? BELFRY_RUNNING : BELFRY_GONE;
}

}  // namespace
}  // namespace belfry::detail

int belfry_service_new(int workers, belfry_timers** out) {
  return belfry::detail::new_handle<belfry::TimerService>(out, workers);
}

int belfry_loop_new(belfry_timers** out) {
  return belfry::detail::new_handle<belfry::TimerLoop>(out, 0);
}

void belfry_free(belfry_timers* timers) {
  if (timers == nullptr) return;
  delete timers->scheduler;  // first: callbacks use the handle until it has stopped
  delete timers;
}

int belfry_run_after(belfry_timers* timers, int64_t delay_ns, belfry_fn* run, belfry_fn* release,
                     void* arg, belfry_id* out) {
  return belfry::detail::add_from_c(timers, {run, release, arg}, out, [=](auto& to, auto add) {
    to.run_after(belfry::Duration(delay_ns), add);
  });
}

int belfry_run_every(belfry_timers* timers, int64_t period_ns, belfry_fn* run, belfry_fn* release,
                     void* arg, belfry_id* out) {
  return belfry::detail::add_from_c(timers, {run, release, arg}, out, [=](auto& to, auto add) {
    to.run_every(belfry::Duration(period_ns), add);
  });
}

belfry_cancel_result belfry_cancel(belfry_timers* timers, belfry_id id) {
  if (timers == nullptr) return BELFRY_GONE;
  belfry::Scheduler& scheduler = *timers->scheduler;
  return belfry::detail::for_c(scheduler.cancel(scheduler.id_from(id)));
}

belfry_cancel_result belfry_cancel_and_wait(belfry_timers* timers, belfry_id id) {
  if (timers == nullptr) return BELFRY_GONE;
  belfry::Scheduler& scheduler = *timers->scheduler;
  return belfry::detail::for_c(scheduler.cancel_and_wait(scheduler.id_from(id)));
}

// A move throws only for NaN, which no integer is.
bool belfry_reset(belfry_timers* timers, belfry_id id, int64_t delay_ns) {
  if (timers == nullptr) return false;
  belfry::Scheduler& scheduler = *timers->scheduler;
  return scheduler.reset(scheduler.id_from(id), belfry::Duration(delay_ns));
}

bool belfry_refresh(belfry_timers* timers, belfry_id id) {
  if (timers == nullptr) return false;
  belfry::Scheduler& scheduler = *timers->scheduler;
  return scheduler.refresh(scheduler.id_from(id));
}

int belfry_timer_new(belfry_timers* timers, belfry_fn* run, belfry_fn* release, void* arg,
                     belfry_timer** out) {
  return belfry::detail::new_timer(timers, {run, release, arg}, out);
}

bool belfry_timer_arm(belfry_timer* timer, int64_t delay_ns) {
  return timer != nullptr && timer->timer.arm(belfry::Duration(delay_ns));
}

belfry_cancel_result belfry_timer_disarm(belfry_timer* timer) {
  return timer != nullptr ? belfry::detail::for_c(timer->timer.disarm()) : BELFRY_GONE;
}

void belfry_timer_free(belfry_timer* timer) { delete timer; }

int belfry_loop_fd(belfry_timers* timers) {
  return timers != nullptr && timers->loop != nullptr ? timers->loop->fd() : -EINVAL;
}

size_t belfry_loop_run_due(belfry_timers* timers, size_t max) {
  return timers != nullptr && timers->loop != nullptr ? timers->loop->run_due(max) : 0;
}

int belfry_loop_timeout_ms(belfry_timers* timers) {
  return timers != nullptr && timers->loop != nullptr ? timers->loop->timeout_ms() : -1;
}
