// The part of Lockstep that adds timers, and follows their runs.

#include <algorithm>

#include "reference/lockstep.hpp"
#include "support/ballast.hpp"

namespace stress {

using namespace std::chrono_literals;
using belfry::Priority;
using belfry::Repeat;

/// Bounds the runs of a repeating timer, whose period may be a nanosecond in an advance of years.
constexpr std::uint64_t most_runs = 8;

/// What one timer does in its runs. It lives as long as the callable.
struct Lockstep::Script {
  Lockstep& owner;
  Serial serial;
  Draw draw;
  std::uint64_t last_run;
};

template <std::size_t Bytes>
struct Lockstep::Callback {
  void operator()(belfry::Tick& tick) const {
    Lockstep& owner = script->owner;
    owner.in_callback([&] { owner.run(script->serial, tick, script->draw, script->last_run); });
    if (owner.mismatch_in_callback_) tick.stop();
    ballast.require_intact();
  }

  std::shared_ptr<Script> script;
  Ballast<Bytes - sizeof(std::shared_ptr<Script>)> ballast{};
};

/// The callable is kept in the slot, in a side block or on the heap.
template <class Call>
void Lockstep::admit(const Model::Spec& spec, Entry& entry, Draw& draw, const Call& call) {
  const auto script = std::make_shared<Script>(
      Script{*this, entries_.size(), {draw.next(), draw.magnitude}, 1 + draw.below(most_runs)});
  entry.capture = script;
  entry.max_jitter = spec.max_jitter;
  try {
    entry.id = draw.one_in(2)   ? call(Callback<24>{script})
               : draw.one_in(4) ? call(Callback<72>{script})
                                : call(Callback<64>{script});
  } catch (const belfry::TooManyTimers&) {
    entry.id = {};
  }
  agree(static_cast<bool>(entry.id) != full(), "whether an add is accepted");
  if (full()) {
    trace_ << "a refused add";
    return model_.reject();
  }

  const Serial serial = model_.add(spec);
  entries_.push_back(std::move(entry));
  trace_ << "add #" << serial << " on clock " << spec.clock << " in "
         << (spec.first - model_.now(spec.clock)).count() << ", priority "
         << static_cast<int>(spec.priority);
  if (spec.repeat) {
    trace_ << ", every " << spec.interval->count() << " under " << static_cast<int>(*spec.repeat);
  }
  trace_ << (spec.reusable ? ", idle" : "") << (spec.via ? ", via" : "")
         << (spec.calendar ? ", by a calendar" : "");
  if (spec.max_jitter > 0ns) trace_ << ", jitter up to " << spec.max_jitter.count();
  if (!spec.reusable) adopt_jitter(serial);
}

void Lockstep::add(Draw& draw) {
  const Duration delay = any_delay(draw);
  Model::Spec spec;
  Entry entry;
  if (draw.one_in(3)) {
    spec.clock = draw.pick({steady, wall, boot});
    spec.first = model_.after(spec.clock, delay);
    return admit(spec, entry, draw, [&](auto callback) {
      return timers_.run_at(time_on(spec.clock, delay), std::move(callback));
    });
  }
  spec.interval = std::max(delay, 0ns);
  spec.first = model_.after(steady, *spec.interval);
  if (delay > 0ns && delay != never && draw.one_in(8)) {
    spec.repeat = Repeat::skip_missed;
    spec.at_most = 0;
  }
  admit(spec, entry, draw, [&](auto callback) {
    if (spec.repeat) return timers_.run_every(delay, std::move(callback));
    if (delay == 0ns) return timers_.post(std::move(callback));
    return timers_.run_after(delay, std::move(callback));
  });
}

belfry::Schedule Lockstep::any_start(Draw& draw, Model::Spec& spec) {
  const Duration delay = any_delay(draw);
  if (draw.one_in(2)) {
    spec.clock = draw.pick({steady, wall, boot});
    spec.first = model_.after(spec.clock, delay);
    return timers_.at(time_on(spec.clock, delay));
  }
  spec.interval = spec.first_delay = std::max(delay, 0ns);
  spec.first = model_.after(steady, *spec.interval);
  return timers_.after(delay);
}

belfry::Schedule Lockstep::any_period(const belfry::Schedule& plan, Draw& draw, Model::Spec& spec) {
  spec.interval = std::max(any_duration(draw), 1ns);
  spec.repeat = draw.pick({Repeat::skip_missed, Repeat::catch_up, Repeat::fixed_delay});
  return plan.every(*spec.interval, *spec.repeat);
}

belfry::Schedule Lockstep::any_jitter(const belfry::Schedule& plan, Draw& draw, Model::Spec& spec) {
  if (!draw.one_in(3)) return plan;
  spec.max_jitter = std::min<Duration>(any_duration(draw), 1000h);
  return plan.jitter(spec.max_jitter);
}

belfry::Schedule Lockstep::any_options(belfry::Schedule plan, Draw& draw, Model::Spec& spec,
                                       Entry& entry) {
  spec.priority = draw.pick({Priority::low, Priority::normal, Priority::high, Priority::critical});
  plan = plan.priority(spec.priority);
  if (draw.one_in(8)) plan = plan.slack(any_duration(draw));
  if (draw.one_in(8)) plan = plan.precise();
  if (draw.one_in(8)) plan = plan.coarse(any_duration(draw) + 1ns);
  if (draw.one_in(4)) plan = plan.label(entry.label = draw.pick({"heartbeat", "retry"}));
  entry.on_token = draw.one_in(4);
  if (entry.on_token) plan = plan.stop_on(stop_source_.get_token());
  entry.in_group = draw.one_in(4);
  if (entry.in_group) plan = plan.in(group_);
  entry.guarded = draw.one_in(4);
  if (entry.guarded) plan = plan.guard(owner_);
  // The contract leaves open whether a timer whose guard has expired is still handed over.
  spec.via = !entry.guarded && draw.one_in(3);
  if (spec.via) return plan.via(any_executor(draw));
  return draw.one_in(8) ? plan.via(belfry::Executor::direct()) : plan;
}

void Lockstep::add_scheduled(Draw& draw, bool repeats) {
  Model::Spec spec;
  Entry entry;
  belfry::Schedule plan = any_options(any_start(draw, spec), draw, spec, entry);
  plan = any_jitter(repeats ? any_period(plan, draw, spec) : plan, draw, spec);
  if (repeats) spec.at_most = draw.below(most_runs);
  if (repeats && spec.at_most != 0) plan = plan.at_most(spec.at_most);

  admit(spec, entry, draw, [&](auto callback) {
    if (draw.one_in(4)) return plan.try_run(std::move(callback));
    if (draw.one_in(4)) return plan.run_scoped(std::move(callback)).release();
    return plan.run(std::move(callback));
  });
}

/// Its times are the multiples of a step, up to an end. With jitter it has no end, as the model
/// then cannot know which time the library will reach. Without jitter it may have a spell of bad
/// answers, which ends at about the argument of one of the retries.
belfry::Schedule Lockstep::any_calendar(Draw& draw, Model::Spec& spec, Entry& entry) {
  const Duration step = std::max(any_duration(draw), 1ns);
  const Duration jitter = draw.one_in(3) ? std::min<Duration>(any_duration(draw), 1000h) : 0ns;
  const Duration span = step * (step < 8'760h ? 1 + draw.below(6) : 1);
  const bool slips = jitter == 0ns && draw.one_in(3);
  const Duration end = jitter > 0ns || slips ? never : model_.now(wall) + span;
  const Duration bad_from = model_.now(wall) - model_.now(wall) % step + draw.pick({1, 2}) * step;
  const Duration spell = draw.pick<Duration>({1ns, 1s, 1min, 1h, 2h, 24h}) + draw.pick({0ns, 1ns});
  const Duration bad_until = slips ? bad_from + spell : bad_from;
  entry.calendar = true;
  spec.clock = wall;
  spec.max_jitter = jitter;
  spec.calendar = [step, end, bad_from, bad_until](Duration after) {
    if (after >= bad_from && after < bad_until) throw BadAnswer{};
    const Duration next = after - after % step + step;
    return next <= end ? std::optional(next) : std::nullopt;
  };
  spec.first = *spec.calendar(model_.now(wall));
  const auto in_wall_time = [next = spec.calendar, answer = entry.answer,
                             throws = draw.one_in(2)](belfry::WallTime after) {
    std::optional<Duration> time = after.time_since_epoch();  // which is not later
    try {
      time = next(*time);
    } catch (const BadAnswer&) {
      if (throws) throw;
    }
    *answer = time.value_or(never);
    return time ? std::optional(belfry::WallTime{*time}) : std::nullopt;
  };
  return timers_.calendar(in_wall_time).jitter(jitter);
}

void Lockstep::add_calendar(Draw& draw) {
  Model::Spec spec;
  Entry entry;
  belfry::Schedule plan = any_options(any_calendar(draw, spec, entry), draw, spec, entry);
  spec.at_most = draw.below(most_runs);
  if (spec.at_most != 0) plan = plan.at_most(spec.at_most);
  admit(spec, entry, draw, [&](auto callback) { return plan.run(std::move(callback)); });
}

void Lockstep::make_timer(Draw& draw) {
  Model::Spec spec;
  Entry entry;
  spec.reusable = entry.reusable = true;
  spec.at_most = 0;
  std::optional<belfry::Schedule> plan;
  if (draw.one_in(4)) {
    spec.starts_by_interval = true;
  } else if (draw.one_in(8)) {
    spec.starts_by_interval = true;
    spec.interval = std::max(any_duration(draw), 1ns);
    spec.repeat = draw.pick({Repeat::skip_missed, Repeat::catch_up, Repeat::fixed_delay});
    plan = timers_.every(*spec.interval, *spec.repeat);
  } else if (draw.one_in(4)) {
    plan = any_options(any_calendar(draw, spec, entry), draw, spec, entry);
  } else {
    plan = any_options(any_start(draw, spec), draw, spec, entry);
    plan = any_jitter(draw.one_in(2) ? any_period(*plan, draw, spec) : *plan, draw, spec);
    spec.starts_by_interval = spec.first_delay && !spec.repeat;
  }
  admit(spec, entry, draw, [&](auto callback) {
    entry.handle =
        plan ? plan->make_timer(std::move(callback)) : timers_.make_timer(std::move(callback));
    return entry.handle.id();
  });
}

belfry::test::Coroutine Lockstep::sleep(Duration delay) {
  Model::Spec spec;
  spec.first = model_.after(steady, delay);
  const Serial serial = model_.add(spec);
  entries_.emplace_back().on_token = true;
  trace_ << "sleep #" << serial << " for " << delay.count();

  const std::stop_token token = stop_source_.get_token();
  belfry::Sleep sleep = timers_.sleep_for(delay, token);
  const bool elapsed = co_await sleep;
  in_callback([&] {
    trace_ << "\n  resume #" << serial;
    adopt_later_draws();
    model_.start(serial);
    compare_clocks();
    agree(elapsed != token.stop_requested(), "the result of a sleep");
    model_.finish(serial);
  });
}

void Lockstep::run(Serial serial, belfry::Tick& tick, Draw& draw, std::uint64_t last_run) {
  trace_ << "\n  run #" << serial << ": ";
  adopt_later_draws(&tick);
  const Model::Tick expected = model_.start(serial, tick.missed());
  compare_clocks();
  agree(tick.id() == entries_[serial].id, "Tick::id");
  agree(tick.deadline().time_since_epoch() == expected.deadline, "Tick::deadline");
  agree(tick.count() == expected.count, "Tick::count");
  agree(tick.missed() == expected.missed, "Tick::missed");
  adopt_jitter_in_run(serial);

  // Few runs add or arm a timer, so that their number dies down.
  if (!model_.in_doubt() && draw.one_in(4)) {
    perform(static_cast<Step::Kind>(draw.below(static_cast<int>(Step::Kind::expire_guard))), draw);
    compare_all();
  }
  const bool reusable = entries_[serial].reusable;
  if (reusable && draw.one_in(8)) disarm(serial, draw);
  if (reusable && draw.one_in(8)) arm(serial, draw);
  if (reusable && draw.one_in(6)) arm_within(serial, draw);
  if (draw.one_in(reusable ? 4 : 8)) again(serial, tick, draw);
  if (tick.count() % last_run == 0) {  // a Timer may be armed again after that
    trace_ << " stop";
    tick.stop();
    model_.stop(serial);
  }
  model_.finish(serial);
}

void Lockstep::again(Serial serial, belfry::Tick& tick, Draw& draw) {
  if (!entries_[serial].reusable && !model_.remaining(serial)) return;
  trace_ << " again";
  const Wait wait = any_wait(draw);
  const bool promised = model_.promised(serial);
  if (promised && model_.too_close_to_call(serial, wait.delay)) {
    trace_ << " (left out)";
    return;
  }
  const bool kept = promised && model_.due_within(serial, wait.delay);
  const bool armed =
      wait.clock ? tick.again(time_on(*wait.clock, wait.delay)) : tick.again(wait.delay);
  agree(armed == model_.again(serial, wait), "the result of Tick::again");
  if (armed && !kept) adopt_jitter(serial);
}

}  // namespace stress
