#pragma once

#include <belfry/detail/hold.hpp>
#include <belfry/options.hpp>
#include <memory>
#include <mutex>
#include <optional>

#include "engine/engine.hpp"
#include "ordering/agenda.hpp"
#include "ordering/intake.hpp"
#include "os/spin_lock.hpp"
#include "timer/correction.hpp"

namespace belfry::detail {

/// Whoever has this lock plays the timer thread.
class AgendaLock {
 public:
  explicit AgendaLock(Agenda& agenda) noexcept : owner_(agenda.owner) { owner_.release(); }

  void lock() noexcept {
    lock_.lock();
    owner_.claim();
  }
  void unlock() noexcept {
    owner_.release();
    lock_.unlock();
  }

 private:
  SpinLock lock_;
  Owner& owner_;
};

/// What TimerLoop and VirtualTimers share: their caller plays the timer thread. A call that runs
/// callbacks keeps a reference to this, as a callback may destroy the scheduler.
class Threadless : public Driver {
 public:
  Threadless(Engine& engine, const Options& options);

  /// For the scheduler's destructor.
  static void shut_down(const std::shared_ptr<Threadless>& driver) noexcept;

  bool catch_up() noexcept override;
  bool show_overdue(const std::function<bool(Claim)>& accept) noexcept override;

 protected:
  ~Threadless() = default;

  /// Call this under the lock, before deciding what to run or how long to sleep.
  void drive(const Call& call) noexcept {
    assert(agenda_.owner.is_this_thread());
    engine_->commands.local.drive(call.caller().permit());
  }

  const Hold engine_;
  Correction correction_;
  Agenda agenda_;
  Intake intake_;
  /// With no thread to ask, trim and stats use the agenda themselves, from any thread. So it has a
  /// lock, which is never held over user code. No producer needs it.
  AgendaLock agenda_lock_{agenda_};
};

}  // namespace belfry::detail
