#include <algorithm>
#include <memory>
#include <new>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <utility>

#include "engine/steps.hpp"
#include "slots/scramble.hpp"

namespace belfry::detail {

/// A timer about to be added.
struct Engine::NewTimer {
  NewTimer(When when, Instant now) noexcept
      : interval(when.is_delay ? larger(when.value, Duration::zero()) : no_interval),
        wanted(when.is_delay ? plus(now, interval) : plus(epoch, when.value)),
        deadline(larger(wanted, now)),
        traits(Traits::plain(when.clock)) {}

  Duration interval;
  Instant wanted;
  Instant deadline;  // what is already past comes due now, behind what came due before
  Traits traits;
  const Plan* plan = nullptr;  // if it has extras; it may be gone once the timer is published
  OnStopRequest on_stop_request{};
};

// The most common call of all, compiled as one piece for its own case.
[[gnu::flatten]] TimerId Engine::add(Duration delay, CallableSource callable) {
  return add(NewTimer(When{delay}, clocks_.now(ClockKind::steady)), callable, AtLimit::fail);
}

TimerId Engine::add(When when, CallableSource callable) {
  return add(NewTimer(when, clocks_.now(when.clock)), callable, AtLimit::fail);
}

TimerId Engine::add(const Plan& plan, CallableSource callable, AtLimit at_limit) {
  if (plan.token.stop_requested()) return {};
  const When first = plan.first.value_or(When{plan.period});
  NewTimer timer(first, clocks_.now(first.clock));
  if (plan.period > Duration::zero()) timer.interval = plan.period;
  timer.traits = Traits::of(plan, first.clock, clocks_.simulated() ? Duration::zero() : plan.slack);
  timer.plan = &plan;
  timer.on_stop_request = plan.on_stop_request;
  return add(timer, callable, at_limit);
}

// Once a plain timer's command is sent it may run and end, and its slot be reused, at any moment.
// What follows that goes by the id or needs no slot.
inline TimerId Engine::add(const NewTimer& timer, CallableSource callable, AtLimit at_limit) {
  if (inert()) [[unlikely]]
    return {};
  Caller* const mine = callers_.mine();
  if (mine == nullptr) [[unlikely]]
    throw std::bad_alloc();
  Caller& caller = *mine;
  const Visit visit(*this, caller);

  const SlotIndex index = gate_.closed() ? SlotIndex::none : admit(caller);
  if (index == SlotIndex::none) [[unlikely]]
    return refuse(caller, at_limit);
  Slot& slot = slots_[index];
  const TimerKey key = make_key(index, slot.next_generation());
  const Traits traits = timer.traits.completed(++caller.sequence, callable.ops->destroy != nullptr);
  fill(caller, key, slot, timer, callable);
  caller.counters.added.add();

  if (slot.publish(generation_of(key), timer.deadline, timer.interval, traits)) {
    send(caller, index);
  }
  doorbell_.wake_by(traits.clock(), plus(timer.deadline, traits.slack()));
  if (traits.has_extras()) settle_extras(caller, key, timer.on_stop_request);

  const TimerId id = id_of(key);
  if (gate_.closed()) [[unlikely]]
    pin_and_cancel(id);
  return id;
}

/// Deals with a stop request that came during the add, and drops the pin that publish left. The
/// listener may have moved the timer and rung before the command was there, so this rings again.
[[gnu::noinline]] void Engine::settle_extras(Caller& caller, TimerKey key,
                                             OnStopRequest action) noexcept {
  Pinned timer(*this, caller, key, slots_[index_of(key)]);
  if (!timer.extras()->stop_requested()) return;
  obey_stop_request(key, action);
  notify(timer);
}

/// A slot for one more timer, or none at the limit.
inline SlotIndex Engine::admit(Caller& caller) {
  if (caller.lane == nullptr) [[unlikely]]
    throw std::bad_alloc();
  const SlotIndex index = slots_.take(caller.slots);
  if (max_timers_ == 0 || index == SlotIndex::none) return index;

  std::size_t live = admitted_.load(std::memory_order_relaxed);
  while (live < max_timers_) {
    if (admitted_.compare_exchange_weak(live, live + 1, std::memory_order_relaxed)) return index;
  }
  slots_.give(caller.slots, index, slots_[index]);
  return SlotIndex::none;
}

[[gnu::noinline]] TimerId Engine::refuse(Caller& caller, AtLimit at_limit) const {
  caller.counters.rejected.add();
  if (gate_.closed() || at_limit == AtLimit::give_empty_id) return {};
  if (max_timers_ != 0 && max_timers_ <= SlotTable::capacity) {
    throw TooManyTimers("belfry: Options::max_timers (" + std::to_string(max_timers_) +
                        ") is reached");
  }
  throw TooManyTimers("belfry: the built-in limit of " + std::to_string(SlotTable::capacity) +
                      " timers is reached");
}

/// All of an add that can fail once it is admitted. If it does, nothing was added.
inline void Engine::fill(Caller& caller, TimerKey key, Slot& slot, const NewTimer& timer,
                         CallableSource callable) {
  const SlotIndex index = index_of(key);
  bool opened = false;
  try {
    if (timer.traits.has_extras())
      open_extras(caller, key, *timer.plan, timer.deadline - timer.wanted);
    opened = timer.traits.has_extras();
    slot.construct(callable, id_of(key));
  } catch (...) {
    if (opened) slots_.extras(index).close();
    slots_.give(caller.slots, index, slot);
    if (max_timers_ != 0) admitted_.fetch_sub(1, std::memory_order_relaxed);
    throw;
  }
}

[[gnu::noinline]] void Engine::open_extras(const Caller& caller, TimerKey key, const Plan& plan,
                                           Duration overdue) {
  slots_.reserve_extras(index_of(key));
  Extras& extras = slots_.extras(index_of(key));
  const std::uint64_t seed = scramble(scramble(seed_ + caller.ordinal) + caller.sequence);
  extras.open(plan, overdue, seed);
  if (!plan.token.stop_possible()) return;

  auto listener = [this, &extras, key, action = plan.on_stop_request] {
    extras.note_stop_request();
    obey_stop_request(key, action);  // this may destroy the listener
  };
  try {
    extras.ties().stop_listener =
        std::make_shared<std::stop_callback<decltype(listener)>>(plan.token, listener);
  } catch (...) {
    extras.close();
    throw;
  }
}

[[gnu::noinline]] void Engine::obey_stop_request(TimerKey key, OnStopRequest action) noexcept {
  if (action == OnStopRequest::cancel) {
    cancel(id_of(key));
  } else {
    reset(id_of(key), When{});
  }
}

}  // namespace belfry::detail
