#include "support/actor.hpp"

#include <algorithm>
#include <memory>

#include "support/tally.hpp"
#include "support/verdict.hpp"

namespace stress {

using namespace std::chrono_literals;
using belfry::Priority;
using belfry::Repeat;

namespace {

struct ReportDestruction {
  void operator()(Record* record) const noexcept { record->destroy(); }
};

/// The callable of a recorded timer.
template <std::size_t Bytes>
struct Probe {
  void operator()(belfry::Tick& tick) const {
    ballast.require_intact();
    record->run(tick);
  }

  std::unique_ptr<Record, ReportDestruction> record;
  Ballast<Bytes - sizeof(Record*)> ballast{};
};

using ProbeInSlot = Probe<24>;
using ProbeInBlock = Probe<64>;
using ProbeOnHeap = Probe<72>;

/// An interval is never set below the first, which so bounds a refresh whatever others have set.
Duration first_interval(const Record& record) {
  return record.repeats() ? record.wish.period : std::max(record.wish.delay, 0ns);
}
constexpr Duration most_interval_growth = 100us;

}  // namespace

Duration Actor::any_delay() {
  if (random.one_in(8)) return far_off + random.up_to(far_off);
  if (random.one_in(16)) return -random.up_to(1ms);
  return random.up_to(random.pick<Duration>({0us, 5us, 50us, 500us, 3ms}));
}

Wish Actor::any_wish() {
  if (!random.one_in(8)) return {.delay = any_delay()};
  return {
      .delay = any_delay(), .period = 1ns + random.up_to(300us), .at_most = 1 + random.below(6U)};
}

belfry::AnyTime Actor::time_in(Duration delay, bool on_steady_clock) {
  if (on_steady_clock) return Clock::now() + delay;
  if (random.one_in(2)) return belfry::BootClock::now() + delay;
  return std::chrono::system_clock::now() + delay;
}

belfry::AnyTime Actor::any_first_time(Record& record) {
  record.has_interval = record.repeats();
  record.on_steady_clock = random.one_in(3);
  return time_in(record.wish.delay, record.on_steady_clock);
}

belfry::Schedule Actor::any_schedule(Record& record) {
  const Wish& wish = record.wish;
  auto plan = random.one_in(2) ? timers_.after(wish.delay) : timers_.at(any_first_time(record));
  if (wish.period > 0ns) {
    plan = plan.every(wish.period,
                      random.pick({Repeat::skip_missed, Repeat::catch_up, Repeat::fixed_delay}));
  }
  if (wish.at_most != 0) plan = plan.at_most(wish.at_most);
  if (random.one_in(2)) {
    plan = plan.priority(random.pick({Priority::low, Priority::high, Priority::critical}));
  }
  if (random.one_in(4)) plan = plan.slack(random.up_to(500us));
  if (random.one_in(4)) {
    record.leeway = random.up_to(200us);
    plan = plan.jitter(record.leeway);
  }
  if (random.one_in(4)) plan = plan.precise();
  if (random.one_in(4)) {
    record.leeway = Target::unknown;  // as the timer thread may be held up
    plan = plan.coarse(1ns + random.up_to(500us));
  }
  if (random.one_in(8)) plan = plan.via(belfry::Executor::direct());
  if (random.one_in(8)) plan = plan.label("one of the crowd");
  return wish.tie ? wish.tie(plan) : plan;
}

template <class Callable>
belfry::TimerId Actor::submit(Record& record, Callable callable) {
  const Wish& wish = record.wish;
  try {
    if (wish.period > 0ns || wish.tie || random.one_in(3)) {
      const belfry::Schedule plan = any_schedule(record);
      return random.one_in(2) ? plan.run(std::move(callable)) : plan.try_run(std::move(callable));
    }
    if (wish.delay == 0ns) return timers_.post(std::move(callable));
    if (random.one_in(4)) return timers_.run_at(any_first_time(record), std::move(callable));
    return timers_.run_after(wish.delay, std::move(callable));
  } catch (const belfry::TooManyTimers&) {
    return {};
  }
}

Timer Actor::add(Wish wish) {
  ++calls_;
  Record& record = added_.emplace_back(std::move(wish));
  std::unique_ptr<Record, ReportDestruction> reporter(&record);
  const bool stopped = timers_.stopped();
  const TimePoint began = Clock::now();
  record.id = random.one_in(8)   ? submit(record, ProbeOnHeap{std::move(reporter)})
              : random.one_in(4) ? submit(record, ProbeInBlock{std::move(reporter)})
                                 : submit(record, ProbeInSlot{std::move(reporter)});
  const Duration delay = record.wish.delay;
  record.moves.push_back({{began, Clock::now()}, {delay, delay, false}});
  require(!stopped || !record.id, "a stopped scheduler refuses every add");
  if (!record.id) record.saw_end();
  return {&record, record.id};
}

void Actor::share(Timer timer) {
  board_[random.below(board_.size())].store(timer.record, std::memory_order_release);
}

std::optional<Timer> Actor::pick() {
  Record* const record = board_[random.below(board_.size())].load(std::memory_order_acquire);
  if (record == nullptr) return std::nullopt;
  return Timer{record, record->id};
}

void Actor::saw_cancel(Timer timer, TimePoint began, belfry::CancelResult result) {
  ++calls_;
  timer.record->saw_cancel(result);
  const Span span{began, Clock::now()};
  if (result == belfry::CancelResult::cancelled) sightings_.push_back({timer.record, {span, true}});
  sightings_.push_back({timer.record, {span, false}});
}

belfry::CancelResult Actor::cancel(Timer timer) {
  const TimePoint began = Clock::now();
  const belfry::CancelResult result = timers_.cancel(timer.id);
  saw_cancel(timer, began, result);
  return result;
}

void Actor::cancel_and_wait(Timer timer) {
  const TimePoint began = Clock::now();
  saw_cancel(timer, began, timers_.cancel_and_wait(timer.id));
  timer.record->saw_end();
}

template <class Call>
void Actor::try_move(Timer timer, Target target, const Call& call, bool may_refuse) {
  ++calls_;
  const bool closed = timer.record->closed();
  const TimePoint began = Clock::now();
  const bool moved = call();
  const Span span{began, Clock::now()};
  require(!moved || !closed, "nothing moves a timer that is cancelled or has ended");
  if (moved || !may_refuse) sightings_.push_back({timer.record, {span, moved}});
  if (moved) moves_.push_back({timer.record, {span, target}});
}

void Actor::move(Timer timer) {
  const Duration interval = first_interval(*timer.record) + random.up_to(most_interval_growth);
  const Duration delay = any_delay();
  const belfry::TimerId id = timer.id;
  switch (random.below(8)) {
    case 0:
      return refresh(timer);
    case 1:
      return try_move(timer, {interval, interval, true},
                      [&] { return timers_.set_interval(id, interval); });
    case 2:
      return try_move(timer, {0ns, Target::unknown, false},
                      [&] { return timers_.set_interval(id, interval, belfry::From::start); });
    case 3: {
      const bool steady = random.one_in(3);
      return try_move(timer, {delay, delay, false, !steady && !timer.record->repeats()},
                      [&] { return timers_.reset(id, time_in(delay, steady)); });
    }
    default:
      return try_move(timer, {delay, delay, true}, [&] { return timers_.reset(id, delay); });
  }
}

void Actor::refresh(Timer timer) {
  const Duration first = first_interval(*timer.record);
  const auto call = [&] { return timers_.refresh(timer.id); };
  try_move(timer, {first, first + most_interval_growth, true}, call, !timer.record->has_interval);
}

void Actor::again(Timer self, belfry::Tick& tick) {
  const Duration delay = any_delay();
  try_move(self, {delay, delay, true}, [&] { return tick.again(delay); });
}

void Actor::ask(Timer timer) {
  ++calls_;
  const bool closed = timer.record->closed();
  const TimePoint began = Clock::now();
  const std::optional<Duration> remaining = timers_.remaining(timer.id);
  sightings_.push_back({timer.record, {{began, Clock::now()}, remaining.has_value()}});
  require(!closed || !remaining, "a timer that is cancelled or has ended has no time remaining");
  require(remaining.value_or(0ns) >= 0ns, "the time remaining is never negative");
  if (random.one_in(64)) require(timers_.size() <= timers_.stats().added, "size() <= added");
}

// The landmark is not shared, so only a stop can end it.
void Actor::inspect() {
  static constexpr const char* label = "landmark";
  const auto labelled = [](const belfry::Schedule& plan) { return plan.label(label); };
  const Timer landmark = add({.delay = far_off, .tie = labelled});
  int visits = 0;
  bool as_it_is = true;
  timers_.inspect([&](const belfry::TimerInfo& info) {
    require(info.id && !info.name.empty() && info.time >= 0ns, "inspect describes real timers");
    if (info.id != landmark.id) return;
    ++visits;
    as_it_is = info.name == label && info.state == belfry::TimerInfo::State::waiting &&
               info.time > Duration{far_off} / 2;
  });
  require(!landmark.id || timers_.stopped() || (visits == 1 && as_it_is),
          "inspect visits a timer that lives throughout once, and tells its name and state");
  cancel(landmark);
}

void Actor::meddle() {
  const std::optional<Timer> timer = pick();
  if (!timer) return;
  if (random.one_in(3)) {
    cancel(*timer);
  } else if (random.one_in(6)) {
    ask(*timer);
  } else {
    move(*timer);
  }
}

void Actor::act() {
  if (random.one_in(400)) return inspect();
  if (random.one_in(400)) timers_.trim();
  if (random.one_in(3)) return share(add(any_wish()));
  if (!random.one_in(8)) return meddle();
  if (const std::optional<Timer> timer = pick()) cancel_and_wait(*timer);
}

}  // namespace stress
