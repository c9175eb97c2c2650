#include <belfry/scheduler.hpp>

#include "engine/arguments.hpp"
#include "engine/engine.hpp"

namespace belfry {

using detail::checked;

Scheduler::Scheduler(const Options& options, detail::TimeSource time)
    : engine_(detail::Engine::make(options, time)) {}

Scheduler::~Scheduler() = default;

TimerId Scheduler::add(AnyDuration delay, detail::CallableSource source) {
  return engine_->add(checked(delay).value, checked(source));
}

TimerId Scheduler::add(AnyTime when, detail::CallableSource source) {
  return engine_->add(checked(when), checked(source));
}

Schedule Scheduler::after(AnyDuration delay) { return Schedule(*engine_).after(delay); }

Schedule Scheduler::at(AnyTime when) { return Schedule(*engine_).at(when); }

Schedule Scheduler::every(AnyDuration period, Repeat repeat) {
  return Schedule(*engine_).every(period, repeat);
}

CancelResult Scheduler::cancel(TimerId id) noexcept { return engine_->cancel(id); }

CancelResult Scheduler::cancel_and_wait(TimerId id) noexcept {
  return engine_->cancel_and_wait(id);
}

bool Scheduler::reset(TimerId id, AnyDuration delay) { return engine_->reset(id, checked(delay)); }

bool Scheduler::reset(TimerId id, AnyTime when) { return engine_->reset(id, checked(when)); }

bool Scheduler::refresh(TimerId id) { return engine_->refresh(id); }

bool Scheduler::set_interval(TimerId id, AnyDuration interval, From from) {
  return engine_->set_interval(id, detail::a_number(interval, "interval"), from);
}

std::optional<Duration> Scheduler::remaining(TimerId id) const noexcept {
  return engine_->remaining(id);
}

Sleep Scheduler::sleep_for(AnyDuration delay, std::stop_token token) {
  return {*engine_, checked(delay), std::move(token)};
}

Sleep Scheduler::sleep_until(AnyTime when, std::stop_token token) {
  return {*engine_, checked(when), std::move(token)};
}

Duration Scheduler::read_clock(detail::ClockKind clock) const noexcept {
  return engine_->clocks().now(clock).time_since_epoch();
}

std::size_t Scheduler::size() const noexcept { return engine_->size(); }

bool Scheduler::stopped() const noexcept { return engine_->stopped(); }

Stats Scheduler::stats() const { return engine_->stats(); }

}  // namespace belfry
