// The half of Lockstep that adds timers, and follows their runs.

#include <algorithm>

#include "reference/lockstep.hpp"

namespace stress {

using namespace std::chrono_literals;
using belfry::Priority;
using belfry::Repeat;

/// Bounds the runs of a repeating timer, whose period may be a nanosecond in an advance of years.
constexpr std::uint64_t most_runs = 8;

class Lockstep::Callback {
 public:
  Callback(Lockstep& owner, Draw& draw, std::shared_ptr<int> capture)
      : owner_(owner),
        serial_(owner.entries_.size()),
        draw_(draw.next(), draw.magnitude),
        last_run_(1 + draw.below(most_runs)),
        capture_(std::move(capture)) {}

  void operator()(belfry::Tick& tick) {
    owner_.in_callback([&] { owner_.run(serial_, tick, draw_, last_run_); });
    if (owner_.mismatch_in_callback_) tick.stop();
  }

 private:
  Lockstep& owner_;
  Serial serial_;
  Draw draw_;
  std::uint64_t last_run_;
  std::shared_ptr<int> capture_;
};

template <class Body>
void Lockstep::in_callback(const Body& body) noexcept {
  try {
    if (!closing_ && !mismatch_in_callback_) body();
  } catch (const Mismatch& mismatch) {
    mismatch_in_callback_ = mismatch.what();
  }
}

template <class Call>
void Lockstep::admit(const Model::Spec& spec, Entry entry, Draw& draw, const Call& call) {
  const auto capture = std::make_shared<int>();
  entry.capture = capture;
  try {
    entry.id = call(Callback(*this, draw, capture));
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
  adopt_jitter(serial);
}

void Lockstep::add(Draw& draw) {
  const Duration delay = any_delay(draw);
  Model::Spec spec;
  if (draw.one_in(3)) {
    spec.clock = draw.pick({steady, wall, boot});
    spec.first = model_.after(spec.clock, delay);
    return admit(spec, {}, draw, [&](Callback callback) {
      return timers_.run_at(time_on(spec.clock, delay), std::move(callback));
    });
  }
  spec.interval = std::max(delay, 0ns);
  spec.first = model_.after(steady, *spec.interval);
  if (delay > 0ns && delay != never && draw.one_in(8)) {
    spec.repeat = Repeat::skip_missed;
    spec.at_most = 0;
  }
  admit(spec, {}, draw, [&](Callback callback) {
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
  spec.interval = std::max(delay, 0ns);
  spec.first = model_.after(steady, *spec.interval);
  return timers_.after(delay);
}

void Lockstep::add_scheduled(Draw& draw, bool repeats) {
  Model::Spec spec;
  Entry entry;
  spec.priority = draw.pick({Priority::low, Priority::normal, Priority::high, Priority::critical});
  belfry::Schedule plan = any_start(draw, spec).priority(spec.priority);
  if (repeats) {
    spec.interval = std::max(any_duration(draw), 1ns);
    spec.repeat = draw.pick({Repeat::skip_missed, Repeat::catch_up, Repeat::fixed_delay});
    spec.at_most = draw.below(most_runs);
    plan = plan.every(*spec.interval, *spec.repeat);
    if (spec.at_most != 0) plan = plan.at_most(spec.at_most);
  } else if (draw.one_in(3)) {
    entry.max_jitter = std::min<Duration>(any_duration(draw), 1000h);
    plan = plan.jitter(entry.max_jitter);
  }
  if (draw.one_in(8)) plan = plan.slack(any_duration(draw));
  if (draw.one_in(8)) plan = plan.precise();
  entry.on_token = draw.one_in(4);
  if (entry.on_token) plan = plan.stop_on(stop_source_.get_token());
  entry.guarded = draw.one_in(4);
  if (entry.guarded) plan = plan.guard(owner_);

  admit(spec, entry, draw, [&](Callback callback) {
    if (draw.one_in(4)) return plan.try_run(std::move(callback));
    if (draw.one_in(4)) return plan.run_scoped(std::move(callback)).release();
    return plan.run(std::move(callback));
  });
}

Detached Lockstep::sleep(Duration delay) {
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
    model_.start(serial);
    compare_clocks();
    agree(elapsed != token.stop_requested(), "the result of a sleep");
    model_.finish(serial);
  });
}

void Lockstep::run(Serial serial, belfry::Tick& tick, Draw& draw, std::uint64_t last_run) {
  trace_ << "\n  run #" << serial << ": ";
  const Model::Tick expected = model_.start(serial);
  compare_clocks();
  agree(tick.id() == entries_[serial].id, "Tick::id");
  agree(tick.deadline().time_since_epoch() == expected.deadline, "Tick::deadline");
  agree(tick.count() == expected.count, "Tick::count");
  agree(tick.missed() == expected.missed, "Tick::missed");

  // One run in ten adds a timer, so that their number dies down.
  if (!model_.in_doubt() && draw.one_in(4)) {
    perform(static_cast<Step::Kind>(draw.below(static_cast<int>(Step::Kind::expire_guard))), draw);
    compare_all();
  }
  if (model_.remaining(serial) && draw.one_in(8)) {
    const Duration delay = any_delay(draw);
    trace_ << " again in " << delay.count();
    compare_move(serial, tick.again(delay), model_.reset(serial, delay));
  }
  if (tick.count() == last_run) {
    tick.stop();
    model_.make_last(serial);
  }
  model_.finish(serial);
}

}  // namespace stress
