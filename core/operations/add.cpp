// An add takes a slot, fills it, publishes it and notifies the timer thread. From the moment it is
// published the timer may run and end, and its callback may destroy the Schedule or the scheduler.
// So the later steps use only the add's own copies, and its EngineGuard keeps the engine alive.

#include "operations/add.hpp"

#include <algorithm>
#include <belfry/detail/callable.hpp>
#include <belfry/detail/engine_ref.hpp>
#include <belfry/detail/timer_spec.hpp>
#include <cassert>
#include <new>
#include <optional>
#include <string>
#include <utility>

#include "engine/engine_guard.hpp"
#include "operations/cancel.hpp"
#include "operations/deadline.hpp"
#include "operations/group.hpp"
#include "operations/move.hpp"
#include "operations/notify.hpp"
#include "os/compiler.hpp"
#include "repeat/calendar.hpp"

namespace belfry::detail {
namespace {

/// What an add is asked for. The timer moves what it keeps out of `extras`, unless they are const.
template <class SomeExtras = const SpecExtras>
struct AddRequest {
  When first;
  Traits traits;
  Duration interval;
  Duration jitter{};
  AtLimit at_limit = AtLimit::fail;
  SomeExtras* extras = nullptr;
  bool listens = false;  // to a stop token
  std::shared_ptr<LockedCalendar>* calendar = nullptr;
};

Duration interval_of(When first) noexcept {
  return first.is_delay ? std::max(first.value, Duration::zero()) : no_interval;
}

/// Counts an add that a stop or a limit has refused. Throws TooManyTimers for a limit, if wanted.
[[gnu::cold, gnu::noinline]] TimerId refuse_add(const Engine& engine, ThreadState& thread_state,
                                                AtLimit at_limit) {
  thread_state.counters.rejected.add();
  if (engine.stop_state.requested() || at_limit != AtLimit::fail) return {};
  const std::size_t limit = engine.timer_limit.limit();
  if (limit != 0 && limit <= pool_capacity) {
    throw TooManyTimers("belfry: Options::max_timers (" + std::to_string(limit) + ") is reached");
  }
  throw TooManyTimers("belfry: the built-in limit of " + std::to_string(pool_capacity) +
                      " timers is reached");
}

// ---- Stop tokens: see RareBlock for the race with the add ----

[[gnu::noinline]] void obey_stop_request(Engine& engine, TimerKey key,
                                         OnStopRequest action) noexcept {
  if (action == OnStopRequest::cancel) {
    cancel(engine, engine.id_of(key));
  } else {
    reset(engine, engine.id_of(key), When{});
  }
}

void on_stop_request(void* context) noexcept {
  RareBlock& block = *static_cast<RareBlock*>(context);
  const RareExtras& rare = block.extras();
  block.note_stop_request(rare.key);
  obey_stop_request(*rare.engine, rare.key, rare.on_stop_request);  // this may free the block
}

// ---- The steps of an add ----

/// The blocks that a timer needs beside its slot. Those that it does not need are null.
struct SideBlocks {
  Blocks::Element callable;
  Blocks::Element extras;
  RareBlocks::Element rare;
};

template <class Block, class Index>
auto take_block(Pool<Block, Index>& pool, typename Pool<Block, Index>::Cache& cache) {
  const auto block = pool.take(cache, [](Index /*first*/) {});
  if (block.address == nullptr) throw std::bad_alloc();
  return block;
}

/// Returns an element to its pool when an add fails. The address is null if none was taken yet.
template <class T, class Index>
[[gnu::cold, gnu::noinline]] void give_back(Pool<T, Index>& pool,
                                            typename Pool<T, Index>::Cache& cache, T* address,
                                            Index index) noexcept {
  if (address != nullptr) pool.give(cache, {address, index});
}

/// Takes the side blocks, and moves the callable in. This is the only part of an add that can fail
/// once there is a slot. The callable comes last, so its constructor is never undone.
template <class SomeExtras>
void place_callable(SideBlocks& blocks, Caches& caches, const AddRequest<SomeExtras>& request,
                    const Snapshot& timer, CallableSource callable) {
  Engine& engine = timer.engine;
  Storage& storage = engine.storage;
  try {
    if (request.extras != nullptr) {
      blocks.extras = take_block(storage.blocks, caches.blocks);
      if (request.calendar != nullptr || request.listens)
        blocks.rare = take_block(storage.rare_blocks, caches.rare_blocks);
    }
    void* home = timer.slot.bytes();
    if (callable.ops->needs_block) [[unlikely]] {
      blocks.callable = take_block(storage.blocks, caches.blocks);
      timer.slot.set_callable_block(blocks.callable);
      home = blocks.callable.address->bytes();
    }
    callable.ops->construct(home, callable.object, engine.id_of(timer.key()));
  } catch (...) {
    engine.timer_limit.release();
    give_back(storage.slots, caches.slots, &timer.slot, timer.index);
    give_back(storage.blocks, caches.blocks, blocks.callable.address, blocks.callable.index);
    give_back(storage.blocks, caches.blocks, blocks.extras.address, blocks.extras.index);
    give_back(storage.rare_blocks, caches.rare_blocks, blocks.rare.address, blocks.rare.index);
    throw;
  }
}

[[gnu::noinline]] void fill_rare_block(Engine& engine, TimerKey key, RareBlocks::Element block,
                                       const SpecExtras& spec,
                                       std::shared_ptr<LockedCalendar>* calendar) noexcept {
  RareExtras& rare = *new (block.address->bytes()) RareExtras;
  rare.index = block.index;
  if (calendar != nullptr) rare.calendar = std::move(*calendar);
  if (!spec.token.stop_possible()) return;
  rare.engine = &engine;
  rare.key = key;
  rare.on_stop_request = spec.on_stop_request;
  rare.listener_ops = spec.listener;
  spec.listener->construct(rare.listener.data(), spec.token, on_stop_request, block.address);
}

template <class SomeExtras>
Extras& fill_extras(const AddRequest<SomeExtras>& request, const Snapshot& timer,
                    const SideBlocks& blocks, const CallableOps& ops) noexcept {
  SomeExtras& spec = *request.extras;
  Block& home = *blocks.extras.address;
  home.describe(ops, spec.label, blocks.rare.address);
  home.set_runs_left(spec.at_most);
  timer.slot.set_block(home);
  if (spec.executor) {
    // Most executors have no scope, and then this leaves the page untouched.
    Field<const ExecutorScope*>& scope = timer.engine.storage.scopes[timer.index];
    if (scope.get() != spec.executor->scope.get()) scope.set(spec.executor->scope.get());
  }
  if (blocks.rare.address != nullptr)
    fill_rare_block(timer.engine, timer.key(), blocks.rare, spec, request.calendar);
  return *new (home.bytes()) Extras{std::move(spec.lifetime_guard), std::move(spec.executor),
                                    std::move(spec.group), timer.key(), blocks.extras.index};
}

/// Stores an interval of more than 39 hours. The loop ends, because a cell that is not in use can
/// be contested only by a slow set_interval for an earlier timer, and by each of those once.
[[gnu::cold, gnu::noinline]] IntervalCell store_long_interval(Snapshot timer,
                                                              Duration interval) noexcept {
  if (const std::optional<std::int64_t> packed = pack_interval(interval)) {
    timer.slot.set_first_interval(*packed);
    return IntervalCell::in_slot;
  }
  while (!timer.engine.storage.intervals[timer.index].spare(timer.state).write(interval)) {
  }
  return IntervalCell::first;
}

void store_interval(Snapshot& timer, Duration interval) noexcept {
  if (interval < long_interval) [[likely]] {
    timer.slot.set_first_interval(interval.count());
  } else {
    timer.state = timer.state.with(store_long_interval(timer, interval));
  }
}

/// Gives the timer its first deadline. What is already past comes due now, behind what came due
/// before. Returns the reading of the clock, or the bound on it, if one was made.
template <class SomeExtras>
Instant set_first_run(const AddRequest<SomeExtras>& request, Snapshot& timer) noexcept {
  const When first = request.first;
  const Traits traits = request.traits;
  Engine& engine = timer.engine;
  Duration jitter{};
  if (request.jitter != Duration::zero()) {
    const Duration most = timer.repeat_state().begin_jitter(request.jitter);
    jitter = draw_jitter(engine.seed, timer.key(), timer.state.version(), most);
  }
  if (!first.is_delay && traits.has_grid())
    timer.repeat_state().anchor.set(plus(epoch, first.value));
  engine.clocks.note_use(first.clock);
  if (traits.has(Trait::reusable)) {
    timer.state = timer.state.published_idle(first.clock);
    return epoch;
  }
  const Instant now =
      first.is_delay ? start_of_delay(engine, traits, first.value) : engine.clocks.now(first.clock);
  NextRun next = next_run_at(engine.clocks, first, first.clock, now, Origin::past_time);
  if (jitter != Duration::zero()) next.deadline = plus(next.deadline, jitter);
  if (first.is_delay) {
    next.origin = origin_of(next.deadline, first.value, request.interval);
  } else if (traits.repeat_mode() == RepeatMode::calendar) {
    next.origin = Origin::schedule;
  }
  timer.state = timer.state.published(next);
  return now;
}

/// Publishes the timer, and returns false if its group refuses it. A refused timer is published
/// idle, so that it cannot run before the add cancels it.
bool publish(EngineGuard& guard, Snapshot& timer, Extras* extras) noexcept {
  const auto publish_now = [&] { timer.slot.publish(timer.state, timer.traits); };
  if (extras == nullptr || !extras->group) {
    publish_now();
    return true;
  }
  if (extras->group->join(guard, *extras, publish_now)) return true;
  timer.state = timer.state.disarmed();
  publish_now();
  return false;
}

template <class SomeExtras>
TimerId add(Engine& engine, const AddRequest<SomeExtras>& request, CallableSource callable) {
  EngineGuard guard(engine, EngineGuard::AtEntry{});
  if (!guard) return refuse_in_child(engine);
  ThreadState& thread_state = guard.thread_state();
  if (thread_state.is_fallback) [[unlikely]]
    throw std::bad_alloc();
  if (engine.stop_state.requested()) [[unlikely]]
    return refuse_add(engine, thread_state, request.at_limit);
  const Slots::Element slot = engine.storage.take_slot(thread_state.caches);
  if (slot.address == nullptr) [[unlikely]]
    return refuse_add(engine, thread_state, request.at_limit);
  if (!engine.timer_limit.try_acquire()) [[unlikely]] {
    give_back(engine.storage.slots, thread_state.caches.slots, slot.address, slot.index);
    return refuse_add(engine, thread_state, request.at_limit);
  }
  assert(slot.address->state() == State{slot.address->state().generation()});
  const State free{slot.address->state_without_deadline().generation()};
  Snapshot timer(engine, slot.index, *slot.address, free, request.traits);
  const TimerKey key = timer.key();

  SideBlocks blocks;
  place_callable(blocks, thread_state.caches, request, timer, callable);
  Extras* extras = nullptr;
  OnStopRequest on_stop{};
  if (request.extras != nullptr) {
    on_stop = request.extras->on_stop_request;
    extras = &fill_extras(request, timer, blocks, *callable.ops);
  } else {
    timer.slot.set_ops(*callable.ops);
  }
  store_interval(timer, request.interval);
  const Instant now = set_first_run(request, timer);
  timer.traits = request.traits.with(extras != nullptr ? Trait::cleanup : callable.ops->cleanup)
                     .with_sequence(thread_state.counters.added.get());
  thread_state.counters.added.add();
  const bool accepted = publish(guard, timer, extras);

  if (timer.state.is_armed()) notify_of_deadline(guard, timer, now);
  if (blocks.rare.address != nullptr && blocks.rare.address->has_stop_request(key)) [[unlikely]]
    guard.call_user_code([&] { obey_stop_request(engine, key, on_stop); });
  if (!accepted) [[unlikely]]
    guard.with_copy([key](EngineGuard& copy) { cancel(copy, key); });
  cancel_if_stopped(guard, key);
  return engine.id_of(key);
}

bool has_closed_group(const SpecExtras& extras) noexcept {
  return extras.grouped && (!extras.group || extras.group->seems_closed());
}

bool is_refused(const TimerSpec& spec) noexcept {
  return spec.extras &&
         (spec.extras->token.stop_requested() || has_closed_group(spec.extras.value));
}

template <class SomeExtras = const SpecExtras>
AddRequest<SomeExtras> timeout_request(Duration delay, Traits traits) noexcept {
  assert(traits == traits.as_timeout());
  const Duration length = std::max(delay, Duration::zero());
  return {When{length}, traits.as_timeout(), length};
}

template <class SomeExtras>
TimerId add_timeout(Engine& engine, const TimerSpec& spec, SomeExtras& extras,
                    CallableSource callable, AtLimit at_limit) {
  AddRequest<SomeExtras> request = timeout_request<SomeExtras>(spec.first_value, spec.traits);
  request.jitter = spec.jitter;
  request.at_limit = at_limit;
  if (spec.extras) {
    if (has_closed_group(extras)) return {};
    request.extras = &extras;
  }
  return add(engine, request, callable);
}

BELFRY_HOT [[gnu::noinline]] TimerId add_at(Engine& engine, When first, Traits traits,
                                            CallableSource callable) {
  return add(engine, AddRequest<>{first, traits, no_interval}, callable);
}

/// It is not inlined, as a calendar may have changed threads just before: see EngineGuard::AtEntry.
BELFRY_HOT [[gnu::noinline]] TimerId add_any(Engine& engine, TimerSpec& spec,
                                             CallableSource callable, AtLimit at_limit,
                                             std::shared_ptr<LockedCalendar>* calendar) {
  AddRequest<SpecExtras> request{spec.first(), spec.traits, no_interval, spec.jitter, at_limit};
  if (spec.traits.has_period()) {
    request.interval = spec.period;
  } else if (spec.has_first) {
    request.interval = interval_of(spec.first());
  }
  if (spec.extras) {
    request.extras = &spec.extras.value;
    request.listens = spec.extras->token.stop_possible();
    request.calendar = calendar;
  }
  return add(engine, request, callable);
}

}  // namespace

BELFRY_HOT [[gnu::noinline]] TimerId add_after(Engine& engine, Duration delay,
                                               CallableSource callable) {
  return add(engine, timeout_request(delay, Traits{}), callable);
}

BELFRY_HOT [[gnu::noinline]] TimerId add_simple_one_shot(Engine& engine, When first, Traits traits,
                                                         CallableSource callable) {
  if (!first.is_delay) return add_at(engine, first, traits, callable);
  return add(engine, timeout_request(first.value, traits), callable);
}

BELFRY_HOT [[gnu::noinline]] TimerId add_timeout(Engine& engine, const TimerSpec& spec,
                                                 CallableSource callable, AtLimit at_limit) {
  return add_timeout(engine, spec, spec.extras.value, callable, at_limit);
}

BELFRY_HOT [[gnu::noinline]] TimerId add_timeout(Engine& engine, TimerSpec&& spec,
                                                 CallableSource callable, AtLimit at_limit) {
  return add_timeout(engine, spec, spec.extras.value, callable, at_limit);
}

TimerId add(Engine& engine, TimerSpec& spec, CallableSource callable, AtLimit at_limit,
            std::shared_ptr<LockedCalendar> calendar) {
  if (spec.is_timeout()) return add_timeout(engine, std::move(spec), callable, at_limit);
  if (is_refused(spec)) return {};
  if (!calendar) return add_any(engine, spec, callable, at_limit, nullptr);
  if (spec.traits.has(Trait::reusable) || engine.stopped())
    return add_any(engine, spec, callable, at_limit, &calendar);

  const EngineRef reference(engine);  // the calendar is user code, and may destroy the scheduler
  const Instant now = engine.clocks.now(ClockKind::wall);
  const Duration wall_offset = WallWatch::offset_of(engine.clocks, now);
  const std::optional<Instant> first = LockedCalendar::TryLock(*calendar, {}).ask(now, wall_offset);
  if (!first || is_refused(spec)) return {};
  spec.first_value = first->time_since_epoch();
  const TimerId id = add_any(engine, spec, callable, at_limit, &calendar);
  if (id) engine.note_wall_offset(wall_offset);
  return id;
}

}  // namespace belfry::detail
