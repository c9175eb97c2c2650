#include <belfry/detail/when.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>
#include <stdexcept>
#include <string>

#include "operations/cancel.hpp"
#include "operations/inspect.hpp"
#include "operations/move.hpp"
#include "time/clocks.hpp"

namespace belfry {

using detail::checked;

void detail::throw_invalid_argument(const char* name, const char* fault) {
  throw std::invalid_argument(std::string("belfry: ") + name + " " + fault);
}

Scheduler::Scheduler(const Options& options, detail::TimeSource time)
    : engine_(new detail::Engine(options, time)) {}

// The engine is freed by whoever releases the last reference to it.
Scheduler::~Scheduler() {
  if (engine_->in_forked_child()) {
    detail::os::abandon({engine_->threads, engine_});
  } else {
    engine_->threads->close();
  }
}

Schedule Scheduler::every(AnyDuration period, Repeat repeat) {
  return Schedule(*engine_).every(period, repeat);
}

Schedule Scheduler::calendar(std::function<std::optional<WallTime>(WallTime after)> next) {
  if (!next) detail::throw_invalid_argument("calendar", "is a null or empty callable");
  Schedule schedule(*engine_);
  schedule.spec_.first_is_delay = false;
  schedule.spec_.traits =
      detail::Traits().with(detail::ClockKind::wall).with(detail::RepeatMode::calendar);
  schedule.spec_.extras.edit().calendar = std::make_shared<detail::Calendar>(std::move(next));
  return schedule;
}

CancelResult Scheduler::cancel(TimerId id) noexcept { return detail::cancel(*engine_, id); }

CancelResult Scheduler::cancel_and_wait(TimerId id) noexcept {
  return detail::cancel_and_wait(*engine_, id);
}

bool Scheduler::reset(TimerId id, AnyDuration delay) {
  return detail::reset(*engine_, id, checked(delay));
}

bool Scheduler::reset(TimerId id, AnyTime when) {
  return detail::reset(*engine_, id, checked(when));
}

bool Scheduler::refresh(TimerId id) { return detail::refresh(*engine_, id); }

bool Scheduler::set_interval(TimerId id, AnyDuration interval, From from) {
  return detail::set_interval(*engine_, id, detail::require_not_nan(interval, "interval"), from);
}

BootClock::time_point BootClock::now() noexcept {
  return time_point{detail::read_system_clock(detail::ClockKind::boot).time_since_epoch()};
}

Duration Scheduler::read_clock(detail::ClockKind clock) const noexcept {
  return engine_->clocks.now(clock).time_since_epoch();
}

std::size_t Scheduler::size() const noexcept {
  return engine_->in_forked_child() ? 0 : engine_->threads->live_timers();
}

bool Scheduler::stopped() const noexcept { return engine_->stopped(); }

TimerId Scheduler::id_from(std::uint64_t raw) const noexcept {
  const detail::TimerKey key{raw};
  const auto index = static_cast<std::uint32_t>(detail::index_of(key));
  const bool exists = index >= detail::first_index && index < engine_->storage.slots.end();
  return exists ? engine_->id_of(key) : TimerId{};
}

std::size_t Scheduler::trim() {
  detail::EngineGuard guard(*engine_);
  if (!guard) return 0;
  guard.engine.storage.flush(guard.thread_state().caches);
  std::size_t bytes = 0;
  guard.call_user_code([&] { bytes = detail::trim(guard.engine); });
  return bytes;
}

std::optional<Duration> Scheduler::remaining(TimerId id) const noexcept {
  return detail::remaining(*engine_, id);
}

Stats Scheduler::stats() const { return detail::stats(*engine_); }

void Scheduler::inspect(const std::function<void(const TimerInfo&)>& visit) const {
  if (!visit) detail::throw_invalid_argument("visit", "is a null or empty callable");
  detail::inspect(*engine_, visit);
}

}  // namespace belfry
