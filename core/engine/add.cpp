#include "engine/add.hpp"

#include <limits>
#include <memory>
#include <new>
#include <optional>
#include <utility>

#include "engine/calendar.hpp"
#include "engine/cancel.hpp"
#include "engine/draft.hpp"
#include "engine/group.hpp"
#include "engine/jitter.hpp"
#include "engine/move.hpp"

namespace belfry::detail {
namespace {

Duration interval_of(When first) noexcept {
  return first.is_delay ? larger(first.value, Duration::zero()) : no_interval;
}

/// Virtual time ignores slack, so that a test repeats exactly.
inline Traits traits_of(const Engine& engine, const Plan& plan, ClockKind clock) noexcept {
  const Duration slack = engine.clocks.simulated() ? Duration::zero() : plan.slack;
  return Traits(clock, plan.priority, slack).with(Flag::precise, plan.precise);
}

/// A timer's first state. What is already past comes due now, behind what came due before.
inline State first_state(Engine& engine, When first, Duration resolution, Duration jitter,
                         Duration interval, PackedInterval packed) noexcept {
  if (may_be_coarse(engine, first, resolution)) {
    return {Phase::unstamped, {plus(Instant{first.value}, jitter)}, packed};
  }
  engine.clocks.note_use(first.clock);
  NextRun next = next_run_at(engine.clocks, first, first.clock, Origin::past_time);
  if (jitter != Duration::zero()) next.deadline = plus(next.deadline, jitter);
  if (first.is_delay) next.origin = origin_of(next.deadline, first.value, interval);
  return {Phase::armed, next, packed};
}

/// With the pin that publish left for it. It has a guard of its own, so that the add's can stay in
/// registers.
BELFRY_HOT [[gnu::noinline]] void send_first_command(Engine& engine, TimerKey key, Slot& slot,
                                                     Duration resolution) noexcept {
  CallGuard call(engine, Held::yes);
  Pinned timer(call, key, slot);
  send(call, timer.index(), timer.traits.priority());
  wake_for(engine, slot.state(), timer.traits, resolution);  // read now, as in `notify`
}

inline void announce(Engine& engine, TimerKey key, Slot& slot, State state, Traits traits,
                     Duration resolution, bool must_send) noexcept {
  must_send ? send_first_command(engine, key, slot, resolution)
            : wake_for(engine, state, traits, resolution);
}

/// Runs `build(CallGuard&)`, which gives the key of the timer that it has published, if any. That
/// timer may have run and ended by then, so what follows goes by its id: see stop_gate.hpp.
template <class Build>
TimerId add_with(Engine& engine, const Build& build) {
  Share stopped;
  const TimerId id = with_call(engine, Held::no, TimerId{}, [&](CallGuard& call) {
    if (call.on_spare_record()) [[unlikely]]
      throw std::bad_alloc();
    const TimerKey key = build(call);
    if (engine.gate.closed()) [[unlikely]]
      stopped = call.share();
    return key != TimerKey::none ? engine.id_of(key) : TimerId{};
  });
  if (stopped) [[unlikely]]
    cancel(engine, id);
  return id;
}

inline TimerId add_plain(Engine& engine, When first, Traits traits, Duration resolution,
                         CallableSource callable, Wanted wanted) {
  return add_with(engine, [&](CallGuard& call) {
    Draft draft(call);
    if (!draft.take_slot(wanted.at_limit)) return TimerKey::none;
    Slot& slot = draft.slot();
    const Duration interval = interval_of(first);
    const State state = first_state(engine, first, resolution, {}, interval, draft.pack(interval));
    traits = draft.construct(callable, traits);
    if (wanted.share != nullptr) *wanted.share = call.share();
    announce(engine, draft.key(), slot, state, traits, resolution, draft.publish(state, traits, 0));
    return draft.key();
  });
}

// ---- Timers with Extras ----

[[gnu::noinline]] void obey_stop_request(Engine& engine, TimerKey key,
                                         OnStopRequest action) noexcept {
  if (action == OnStopRequest::cancel) {
    cancel(engine, engine.id_of(key));
  } else {
    reset(engine, engine.id_of(key), When{});
  }
}

void on_stop_request(void* context) noexcept {
  RareExtras& rare = *static_cast<RareExtras*>(context);
  rare.stop_requested.store(true, std::memory_order_seq_cst);
  obey_stop_request(*rare.engine, rare.key, rare.on_stop_request);  // this may destroy `rare`
}

/// One add of a timer with Extras.
class AddWithExtras {
 public:
  AddWithExtras(Engine& engine, const Plan& plan, Wanted wanted) noexcept
      : engine_(engine),
        plan_(plan),
        more_(plan.extras),
        wanted_(wanted),
        first_(plan.first.value_or(When{more_.period})) {}

  TimerId operator()(CallableSource callable) {
    if (more_.token.stop_requested() || !group_is_open()) return {};
    if (more_.calendar && !engine_.stopped() && !ask_for_first_time()) return {};
    return add_with(engine_, [&](CallGuard& call) {
      Draft draft(call);
      return draft.take_slot(wanted_.at_limit) ? build(call, draft, callable) : TimerKey::none;
    });
  }

 private:
  [[nodiscard]] bool group_is_open() const noexcept {
    return !more_.grouped || (more_.group && !more_.group->seems_closed());
  }

  [[gnu::noinline]] bool ask_for_first_time() {
    rare().calendar = *more_.calendar;
    const Instant now = engine_.clocks.now(ClockKind::wall);
    wall_offset_ = WallWatch::offset_of(engine_.clocks, now);
    const std::optional<Instant> first = ask(rare_->calendar, now);
    if (first) first_ = {first->time_since_epoch(), ClockKind::wall, false};
    return first.has_value();
  }

  TimerKey build(CallGuard& call, Draft& draft, CallableSource callable) {
    Slot& slot = draft.slot();
    Block& block = draft.take_extras();
    Extras& extras = block.extras();
    fill(extras, draft.key(), *callable.ops);
    State state = initial_state(extras, draft);
    const Traits traits = draft.construct(callable, fixed_traits());

    ExecutorTarget* const target = executor();
    if (target != nullptr) target->retain();
    block.lease().open(target);
    if (wanted_.share != nullptr) *wanted_.share = call.share();
    const bool listens = more_.token.stop_possible();
    bool must_send = false;
    bool refused = false;
    const auto publish = [&](bool accepted) {
      refused = !accepted;
      if (refused) state = state.as(Phase::idle);
      must_send =
          draft.publish(state, traits, unsigned{wanted_.idle} + unsigned{listens || refused});
    };
    more_.group ? more_.group->join(index_of(draft.key()), extras, publish) : publish(true);

    // From here on the plan may be gone, as a run may have destroyed its Schedule.
    announce(engine_, draft.key(), slot, state, traits, resolution_, must_send);
    if (wall_offset_ && engine_.wall_watch.note(*wall_offset_)) engine_.doorbell.wake_now();
    if (listens || refused) [[unlikely]] {
      Pinned timer(call, draft.key(), slot);
      if (refused) cancel(call, timer.key);
      if (listens) settle_stop_request(timer);
    }
    return draft.key();
  }

  /// For a request that came before the timer was published.
  [[gnu::noinline]] static void settle_stop_request(Pinned& timer) noexcept {
    const RareExtras& rare = *timer.extras()->rare;
    if (!rare.stop_requested.load(std::memory_order_seq_cst)) return;
    timer.call.outside([&] { obey_stop_request(timer.engine, timer.key, rare.on_stop_request); });
  }

  void fill(Extras& extras, TimerKey key, const CallableOps& ops) {
    extras.ops = &ops;
    extras.label = more_.label;
    if (more_.guarded) extras.guard = more_.guard;
    extras.set_timing(rhythm(), more_.jitter);
    extras.turns.store(turns(), std::memory_order_relaxed);
    if (!first_.is_delay && !more_.calendar) {
      extras.first_time.store(plus(epoch, first_.value), std::memory_order_relaxed);
    }
    if (wanted_.idle && repeats() && first_.clock == ClockKind::wall) rare();  // see last_deadline
    if (more_.token.stop_possible()) listen(key);
    extras.rare = std::move(rare_);
  }

  [[gnu::noinline]] void listen(TimerKey key) {
    rare().engine = &engine_;
    rare_->key = key;
    rare_->on_stop_request = more_.on_stop_request;
    rare_->stop_listener = more_.listen(more_.token, on_stop_request, rare_.get());
  }

  State initial_state(const Extras& extras, Draft& draft) {
    const Duration delay = plan_.first ? interval_of(first_) : no_interval;
    const Duration interval = repeats() ? more_.period : delay;
    const PackedInterval packed = draft.pack(interval);
    if (wanted_.idle) {
      engine_.clocks.note_use(first_.clock);
      return {Phase::idle, {}, packed};
    }
    const Duration jitter = draw_jitter(engine_.seed, draft.key(), Version{}, extras.max_jitter());
    return first_state(engine_, first_, resolution_, jitter, interval, packed);
  }

  [[nodiscard]] Traits fixed_traits() const noexcept {
    const Route route = !more_.routed ? Route::usual : executor() ? Route::executor : Route::direct;
    return traits_of(engine_, plan_, first_.clock)
        .with(Flag::extras)
        .with(Flag::reusable, wanted_.idle)
        .with(Flag::jitter, more_.jitter > Duration::zero())
        .with(route);
  }
  [[nodiscard]] Rhythm rhythm() const noexcept {
    if (more_.calendar) return Rhythm::calendar;
    return repeats() ? static_cast<Rhythm>(more_.repeat) : Rhythm::once;
  }
  [[nodiscard]] std::uint64_t turns() const noexcept {
    if (wanted_.idle) return 0;
    return more_.at_most != 0 ? more_.at_most : std::numeric_limits<std::uint64_t>::max();
  }
  [[nodiscard]] bool repeats() const noexcept { return more_.period > Duration::zero(); }
  [[nodiscard]] ExecutorTarget* executor() const noexcept {
    return Access::target_of(more_.executor);
  }
  [[gnu::noinline]] RareExtras& rare() {
    if (!rare_) rare_ = std::make_unique<RareExtras>();
    return *rare_;
  }

  Engine& engine_;
  const Plan& plan_;
  const PlanExtras& more_;
  const Wanted wanted_;
  When first_;
  const Duration resolution_ = plan_.resolution;
  std::optional<Duration> wall_offset_;
  std::unique_ptr<RareExtras> rare_;
};

BELFRY_HOT [[gnu::noinline]] TimerId add_with_extras(Engine& engine, const Plan& plan,
                                                     CallableSource callable, Wanted wanted) {
  return AddWithExtras(engine, plan, wanted)(callable);
}

}  // namespace

// The most common call of all, compiled as one piece for its own case.
BELFRY_HOT TimerId add(Engine& engine, Duration delay, CallableSource callable, Share* share) {
  return add_plain(engine, When{delay}, {ClockKind::steady, Priority::normal}, {}, callable,
                   {.share = share});
}

TimerId add(Engine& engine, When when, CallableSource callable) {
  return add(engine, Plan(when), callable, {});
}

BELFRY_HOT TimerId add(Engine& engine, const Plan& plan, CallableSource callable, Wanted wanted) {
  if (plan.has_extras) return add_with_extras(engine, plan, callable, wanted);
  if (const When delay{plan.first->value};
      plan.first->is_delay && may_be_coarse(engine, delay, plan.resolution)) {
    // The same call, but the compiler knows enough to leave out the clocks.
    return add_plain(engine, delay, traits_of(engine, plan, delay.clock), plan.resolution, callable,
                     wanted);
  }
  const Traits traits = traits_of(engine, plan, plan.first->clock);
  return add_plain(engine, *plan.first, traits, plan.resolution, callable, wanted);
}

}  // namespace belfry::detail
