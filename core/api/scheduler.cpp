#include <belfry/scheduler.hpp>

#include "api/callback.hpp"
#include "engine/add.hpp"
#include "engine/cancel.hpp"
#include "engine/inspect.hpp"
#include "engine/move.hpp"
#include "engine/trim.hpp"

namespace belfry {

using detail::checked;

Scheduler::Scheduler(const Options& options, detail::TimeSource time)
    : engine_(detail::Engine::make(options, time)) {}

Scheduler::~Scheduler() = default;

TimerId Scheduler::add(AnyDuration delay, detail::CallableSource source) {
  return detail::add(*engine_, checked(delay).value, checked(source));
}

TimerId Scheduler::add(AnyTime when, detail::CallableSource source) {
  return detail::add(*engine_, checked(when), checked(source));
}

Schedule Scheduler::every(AnyDuration period, Repeat repeat) {
  return Schedule(*engine_, std::nullopt).every(period, repeat);
}

Schedule Scheduler::calendar(std::function<std::optional<WallTime>(WallTime after)> next) {
  if (!next) detail::refuse_argument("calendar", "is a null or empty callable");
  Schedule schedule(*engine_, std::nullopt);
  schedule.plan_.with_extras().calendar = std::make_shared<detail::Calendar>(std::move(next));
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
  return detail::set_interval(*engine_, id, detail::a_number(interval, "interval"), from);
}

std::optional<Duration> Scheduler::remaining(TimerId id) const noexcept {
  return detail::remaining(*engine_, id);
}

Duration Scheduler::read_clock(detail::ClockKind clock) const noexcept {
  return engine_->clocks.now(clock).time_since_epoch();
}

std::size_t Scheduler::size() const noexcept {
  return engine_->inert() ? 0 : engine_->callers.live_timers();
}

bool Scheduler::stopped() const noexcept { return engine_->stopped(); }

Stats Scheduler::stats() const { return detail::stats(*engine_); }

void Scheduler::inspect(const std::function<void(const TimerInfo&)>& visit) const {
  if (!visit) detail::refuse_argument("visit", "is a null or empty callable");
  const auto engine = engine_;  // `visit` may destroy *this
  detail::inspect(*engine, visit);
}

TimerId Scheduler::id_from(std::uint64_t raw) const noexcept {
  const detail::TimerKey key{raw};
  const auto index = static_cast<std::uint32_t>(detail::index_of(key));
  const bool exists = index >= detail::first_index && index < engine_->storage.slots.end();
  return exists ? engine_->id_of(key) : TimerId{};
}

std::size_t Scheduler::trim() { return detail::trim(*engine_); }

}  // namespace belfry
