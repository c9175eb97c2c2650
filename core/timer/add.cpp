// An add takes a slot, fills it, publishes it and tells the timer thread. From the moment it is
// published the timer may run and end, and its callback may destroy the scheduler. So what follows
// uses only the add's own copies, and its Call holds the engine.

#include "timer/add.hpp"

#include <belfry/detail/callable.hpp>
#include <belfry/detail/hold.hpp>
#include <belfry/detail/plan.hpp>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include "engine/call.hpp"
#include "os/compiler.hpp"
#include "schedule/calendar.hpp"
#include "timer/cancel.hpp"
#include "timer/deadline.hpp"
#include "timer/group.hpp"
#include "timer/move.hpp"
#include "timer/tell.hpp"

namespace belfry::detail {
namespace {

/// What an add is asked for. Only a timer that needs more than the first three has a plan.
struct Order {
  When first;
  Traits traits;
  Duration interval;
  Plan* plan = nullptr;
  AtLimit at_limit = AtLimit::fail;
  std::unique_ptr<RareExtras>* rare = nullptr;
};

Duration interval_of(When first) noexcept {
  return first.is_delay ? larger(first.value, Duration::zero()) : no_interval;
}

// ---- Stop tokens ----
//
// A stop request may come just before the timer is published, when its listener finds nothing to
// cancel. So the add reads the token again afterwards. Each side has a fence between its write and
// its read, so one of them acts.

[[gnu::noinline]] void obey_stop_request(Engine& engine, TimerKey key,
                                         OnStopRequest action) noexcept {
  if (action == OnStopRequest::cancel) {
    cancel(engine, engine.id_of(key));
  } else {
    reset(engine, engine.id_of(key), When{});
  }
}

[[gnu::noinline]] void listen(Engine& engine, TimerKey key, const Plan& plan,
                              std::unique_ptr<RareExtras>& rare) {
  if (!rare) rare = std::make_unique<RareExtras>();
  rare->engine = &engine;
  rare->key = key;
  rare->on_stop_request = plan.on_stop_request;
  const auto on_stop = [](void* context) noexcept {
    const RareExtras& own = *static_cast<RareExtras*>(context);
    seam::fence();
    obey_stop_request(*own.engine, own.key, own.on_stop_request);  // this may destroy `own`
  };
  rare->stop_listener = plan.listen(plan.token, on_stop, rare.get());
}

[[gnu::noinline]] void read_token_again(Call& call, TimerKey key, const Plan& plan) noexcept {
  seam::fence();
  if (plan.token.stop_requested())
    call.outside([&] { obey_stop_request(call.engine, key, plan.on_stop_request); });
}

// ---- The steps of an add ----

/// Takes a side block and calls `use(block)`. If that throws, the block is given back.
template <class Use>
Blocks::Element take_block(Engine& engine, Caches& caches, const Use& use) {
  const Blocks::Element block = engine.storage.take_block(caches);
  try {
    use(*block.address);
  } catch (...) {
    engine.storage.blocks.give(caches.blocks, block);
    throw;
  }
  return block;
}

[[gnu::cold, gnu::noinline]] void give_back(Engine& engine, Caller& caller,
                                            Slots::Element slot) noexcept {
  if (slot.address != nullptr) engine.storage.slots.give(caller.caches.slots, slot);
}

/// Counts an add that a stop or a limit has refused. Throws TooManyTimers for a limit, if wanted.
[[gnu::cold, gnu::noinline]] void refuse_add(const Engine& engine, Caller& caller,
                                             AtLimit at_limit) {
  caller.counters.rejected.add();
  if (engine.gate.closed() || at_limit != AtLimit::fail) return;
  const std::size_t limit = engine.admission.limit();
  if (limit != 0 && limit <= pool_capacity) {
    throw TooManyTimers("belfry: Options::max_timers (" + std::to_string(limit) + ") is reached");
  }
  throw TooManyTimers("belfry: the built-in limit of " + std::to_string(pool_capacity) +
                      " timers is reached");
}

[[gnu::noinline]] void construct_in_block(Engine& engine, Caches& caches, Slot& slot,
                                          CallableSource source, TimerKey key) {
  slot.set_callable_block(take_block(engine, caches, [&](Block& block) {
    source.ops->construct(block.bytes(), source.object, engine.id_of(key));
  }));
}

/// Moves the callable into the slot, or into a side block. It throws what that move throws.
inline void construct(Engine& engine, Caches& caches, Slot& slot, CallableSource source,
                      TimerKey key) {
  if (source.ops->needs_block) [[unlikely]]
    return construct_in_block(engine, caches, slot, source, key);
  source.ops->construct(slot.bytes(), source.object, engine.id_of(key));
}

/// Gives the timer its callable and, if it needs them, its Extras. This is the only part of an add
/// that can fail once there is a slot. The callable comes last, so its constructor is never undone.
Extras* fill(Caches& caches, const Order& order, Snapshot& timer, CallableSource callable) {
  Engine& engine = timer.engine;
  const CallableOps& ops = *callable.ops;
  if (order.plan == nullptr || !order.plan->has_extras) {
    timer.slot.set_ops(ops);
    construct(engine, caches, timer.slot, callable, timer.key());
    return nullptr;
  }
  Plan& plan = *order.plan;
  Slot& slot = timer.slot;
  const TimerKey key = timer.key();
  const Blocks::Element block =
      take_block(engine, caches, [&, rare = order.rare](Block& /*block*/) {
        if (plan.token.stop_possible()) listen(engine, key, plan, *rare);
        construct(engine, caches, slot, callable, key);
      });

  Block& home = *block.address;
  home.describe(ops, plan.label);
  home.set_runs_left(plan.at_most);
  timer.slot.set_block(home);
  // Most executors have no scope, and then this leaves the page untouched.
  if (plan.executor && engine.storage.scopes[timer.index].get() != plan.executor->scope.get())
    engine.storage.scopes[timer.index].set(plan.executor->scope.get());
  return new (home.bytes()) Extras{std::move(plan.guard),
                                   std::move(plan.executor),
                                   std::move(*order.rare),
                                   std::move(plan.group),
                                   timer.key(),
                                   block.index};
}

/// For an interval of more than 39 hours. A cell that is not in use can be contested only by a slow
/// set_interval for an earlier timer, and by each of those once.
[[gnu::cold, gnu::noinline]] State store_long_interval(Snapshot timer, Duration interval) noexcept {
  if (const std::optional<std::int64_t> packed = pack_interval(interval)) {
    timer.slot.set_first_interval(*packed);
    return timer.state;
  }
  while (!timer.engine.storage.intervals[timer.index].spare(timer.state).write(interval)) {
  }
  return timer.state.with(IntervalCell::first);
}

void store_interval(Snapshot& timer, Duration interval) noexcept {
  if (interval < long_interval) [[likely]]
    return timer.slot.set_first_interval(interval.count());
  timer.state = timer.state.with(store_long_interval(timer, interval).interval_cell());
}

/// Gives the timer its first deadline. What is already past comes due
/// now, behind what came due before. Returns the reading of the clock, if one was made.
Instant plan_first_run(const Order& order, Snapshot& timer) noexcept {
  const When first = order.first;
  if (timer.traits.has(Trait::jitter)) timer.log().begin_jitter(order.plan->jitter);
  if (timer.traits.has_grid() && !first.is_delay) timer.log().anchor.set(plus(epoch, first.value));
  timer.engine.clocks.note_use(first.clock);
  if (timer.traits.has(Trait::reusable)) {
    timer.state = timer.state.published_idle();
    return epoch;
  }
  const Duration delay = first.is_delay ? first.value : Duration::zero();
  const Instant now = start_of_delay(timer.engine, timer.traits, delay);
  NextRun next = next_run_at(timer.engine.clocks, first, first.clock, now, Origin::past_time);
  if (timer.traits.has(Trait::jitter)) next.deadline = plus(next.deadline, timer.jitter());
  if (first.is_delay) next.origin = origin_of(next.deadline, first.value, order.interval);
  if (timer.traits.rhythm() == Rhythm::calendar) next.origin = Origin::schedule;
  timer.state = timer.state.published(next);
  return now;
}

/// A timer that its group refuses is published idle, so that it cannot run. False if so.
bool publish(Call& call, Snapshot& timer, Traits traits, Extras* extras) noexcept {
  const auto as_planned = [&] { timer.slot.publish(timer.state, traits); };
  if (extras == nullptr || !extras->group) return as_planned(), true;
  if (extras->group->join(call, *extras, as_planned)) return true;
  timer.state = timer.state.disarmed();
  return as_planned(), false;
}

inline TimerId add(Engine& engine, const Order& order, CallableSource callable) {
  Call call(engine, Call::AtEntry{});
  if (!call) return refuse_in_child(engine);
  Caller& caller = call.caller();
  if (caller.spare) [[unlikely]]
    throw std::bad_alloc();
  if (engine.gate.closed()) [[unlikely]]
    return refuse_add(engine, caller, order.at_limit), TimerId{};
  const Slots::Element slot = engine.storage.take_slot(caller.caches);
  if (slot.address == nullptr || !engine.admission.try_enter()) [[unlikely]]
    return give_back(engine, caller, slot), refuse_add(engine, caller, order.at_limit), TimerId{};
  Snapshot timer(engine, slot.index, *slot.address, slot.address->outline(), order.traits);
  if (timer.state != State{timer.state.generation()}) __builtin_unreachable();
  const TimerKey key = timer.key();

  Extras* extras = nullptr;
  try {
    extras = fill(caller.caches, order, timer, callable);
  } catch (...) {
    engine.admission.leave();
    give_back(engine, caller, slot);
    throw;
  }
  store_interval(timer, order.interval);
  const Instant now = plan_first_run(order, timer);
  const Traits traits =
      order.traits.with(extras != nullptr ? Trait::cleanup : callable.ops->cleanup)
          .with_sequence(caller.counters.added.get());
  caller.counters.added.add();
  const bool accepted = publish(call, timer, traits, extras);

  if (timer.state.waiting()) tell_of_deadline(call, timer, now);
  if (extras != nullptr && order.plan->listen != nullptr) [[unlikely]]
    call.with_copy([key, plan = order.plan](Call& copy) { read_token_again(copy, key, *plan); });
  if (!accepted) [[unlikely]]
    call.with_copy([key](Call& copy) { cancel(copy, key); });
  cancel_if_stopped(call, key);
  return engine.id_of(key);
}

/// Asks for the first time of a new timer's calendar. False if there is none.
[[gnu::noinline]] bool ask_calendar(Engine& engine, TimersCalendar& calendar, Plan& plan,
                                    std::optional<Duration>& wall_offset) {
  const Instant now = engine.clocks.now(ClockKind::wall);
  wall_offset = WallWatch::offset_of(engine.clocks, now);
  const std::optional<Instant> first = TimersCalendar::TryLock(calendar, {}).ask(now, *wall_offset);
  if (first) plan.first = {first->time_since_epoch(), ClockKind::wall, false};
  return first.has_value();
}

bool is_refused(const Plan& plan) noexcept {
  return plan.token.stop_requested() ||
         (plan.grouped && (!plan.group || plan.group->seems_closed()));
}

BELFRY_HOT [[gnu::noinline]] TimerId add_planned(Engine& engine, Plan& plan,
                                                 CallableSource callable, AtLimit at_limit,
                                                 std::unique_ptr<RareExtras> rare = nullptr) {
  if (is_refused(plan)) return {};
  const Duration interval = plan.traits.has_period() ? plan.period
                            : plan.has_first         ? interval_of(plan.first)
                                                     : no_interval;
  const Traits traits = plan.traits.with(Trait::jitter, plan.jitter > Duration::zero());
  return add(engine, {plan.first, traits, interval, &plan, at_limit, &rare}, callable);
}

/// Tells the compiler that this is a one-shot with a delay, so that it leaves out the other cases.
inline Order as_delay(When first, Traits traits) noexcept {
  if (!traits.is_brief() || traits.clock() != ClockKind::steady) __builtin_unreachable();
  const Duration delay = larger(first.value, Duration::zero());
  return {When{delay}, traits, delay};
}

BELFRY_HOT [[gnu::noinline]] TimerId add_at(Engine& engine, When first, Traits traits,
                                            CallableSource callable) {
  if (!traits.is_brief()) __builtin_unreachable();
  return add(engine, {first, traits, no_interval}, callable);
}

}  // namespace

BELFRY_HOT TimerId add_after(Engine& engine, Duration delay, CallableSource callable) {
  return add(engine, as_delay(When{delay}, Traits{}), callable);
}

BELFRY_HOT TimerId add_brief(Engine& engine, When first, Traits traits, CallableSource callable) {
  if (!first.is_delay) return add_at(engine, first, traits, callable);
  return add(engine, as_delay(first, traits), callable);
}

BELFRY_HOT TimerId add(Engine& engine, Plan& plan, CallableSource callable, AtLimit at_limit) {
  if (plan.traits.recurs() || plan.jitter > Duration::zero() || !plan.first.is_delay)
    return add_planned(engine, plan, callable, at_limit);
  if (is_refused(plan)) return {};
  std::unique_ptr<RareExtras> rare;
  Order order = as_delay(plan.first, plan.traits);
  order.plan = &plan, order.at_limit = at_limit, order.rare = &rare;
  return add(engine, order, callable);
}

TimerId add(Engine& engine, Plan& plan, CallableSource callable, AtLimit at_limit,
            std::shared_ptr<TimersCalendar> calendar) {
  if (!calendar || is_refused(plan)) return add_planned(engine, plan, callable, at_limit);
  const Hold hold(engine);
  std::optional<Duration> wall_offset;
  const bool starts_idle = plan.traits.has(Trait::reusable);
  if (!starts_idle && !engine.stopped() && !ask_calendar(engine, *calendar, plan, wall_offset))
    return {};
  auto rare = std::make_unique<RareExtras>();
  rare->calendar = std::move(calendar);
  const TimerId id = add_planned(engine, plan, callable, at_limit, std::move(rare));
  if (id && wall_offset) engine.note_wall_offset(*wall_offset);
  return id;
}

}  // namespace belfry::detail
