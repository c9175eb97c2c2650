#pragma once

#include <belfry/virtual_timers.hpp>
#include <deque>
#include <memory>
#include <optional>
#include <sstream>
#include <stop_token>
#include <vector>

#include "reference/model.hpp"
#include "reference/step.hpp"
#include "support/random.hpp"
#include "test/support/coroutine.hpp"

namespace stress {

std::array<Duration, 3> read_clocks(const belfry::Scheduler& timers);

/// The library may give any long time for never.
bool same_time(std::optional<Duration> real, std::optional<Duration> modelled);

/// Makes each call on both VirtualTimers and the Model, and throws Mismatch where they differ.
class Lockstep {
 public:
  explicit Lockstep(std::size_t max_timers);
  ~Lockstep() { closing_ = true; }

  void take(const Step& step);
  /// Runs out the clocks' remaining years.
  void finish();
  [[nodiscard]] std::string trace() const { return trace_.str(); }

 private:
  /// What the test knows of an accepted timer. `entries_[0]` stands for the empty id.
  struct Entry {
    belfry::TimerId id;  // empty for a sleep
    std::weak_ptr<void> capture;
    Duration max_jitter{};
    /// What its calendar last gave the library.
    std::shared_ptr<Duration> answer = std::make_shared<Duration>();
    bool on_token = false;
    bool guarded = false;
    bool in_group = false;
    bool calendar = false;
    bool reusable = false;
    const char* label = nullptr;
    belfry::Timer handle;
  };

  struct HeldTask {
    belfry::Task task;
    Model::Claim claim;
  };

  struct Draw : Random {
    Draw(std::uint64_t seed, int size) : Random(seed), magnitude(size) {}
    int magnitude;
  };

  struct Script;
  template <std::size_t Bytes>
  struct Callback;

  // ---- lockstep.cpp: steps on the scheduler and on time ----
  void perform(Step::Kind kind, Draw& draw);
  Duration any_duration(Draw& draw) const;
  Duration any_delay(Draw& draw) const;
  Wait any_wait(Draw& draw);
  belfry::AnyTime time_on(ClockIndex clock, Duration delay) const;
  void cancel(Serial serial, Draw& draw);
  void reset(Serial serial, Draw& draw);
  void set_interval(Serial serial, Draw& draw);
  void compare_move(Serial serial, bool real, bool modelled);
  void request_stop();
  void expire_guard();
  void close_group(Draw& draw);
  void trim(Draw& draw);
  void move_time(Step::Kind kind, Draw& draw);
  void stall(Duration duration);
  void advance(Duration duration);
  void advance_to_next();
  template <class Call>
  std::uint64_t follow_advance(Duration duration, const Call& call);

  // ---- comparing.cpp: what can be asked ----
  void compare_clocks() const;
  void compare_all() const;
  void compare_inspect();
  void compare_info(Serial serial, const belfry::TimerInfo& info) const;

  // ---- jitter.cpp: what the library has drawn ----
  void adopt_jitter(Serial serial);
  void adopt_jitter_in_run(Serial serial);
  void adopt_later_draws(const belfry::Tick* starting = nullptr);

  // ---- arming.cpp: Timers and Tasks ----
  Serial any_reusable(Draw& draw) const;
  void arm(Serial serial, Draw& draw);
  void arm_as_scheduled(Serial serial);
  void arm_at_its_time(Serial serial);
  void arm_within(Serial serial, Draw& draw);
  void disarm(Serial serial, Draw& draw);
  belfry::Executor any_executor(Draw& draw);
  void use_held_task(Draw& draw);
  void call_task(const HeldTask& held);
  void drop_task(HeldTask& held);

  // ---- adding.cpp: new timers and their callbacks ----
  void add(Draw& draw);
  void add_scheduled(Draw& draw, bool repeats);
  void add_calendar(Draw& draw);
  void make_timer(Draw& draw);
  belfry::Schedule any_calendar(Draw& draw, Model::Spec& spec, Entry& entry);
  belfry::Schedule any_start(Draw& draw, Model::Spec& spec);
  belfry::Schedule any_period(const belfry::Schedule& plan, Draw& draw, Model::Spec& spec);
  belfry::Schedule any_jitter(const belfry::Schedule& plan, Draw& draw, Model::Spec& spec);
  belfry::Schedule any_options(belfry::Schedule plan, Draw& draw, Model::Spec& spec, Entry& entry);
  template <class Call>
  void admit(const Model::Spec& spec, Entry& entry, Draw& draw, const Call& call);
  [[nodiscard]] bool full() const { return max_timers_ != 0 && model_.size() == max_timers_; }
  belfry::test::Coroutine sleep(Duration delay);
  void run(Serial serial, belfry::Tick& tick, Draw& draw, std::uint64_t last_run);
  void again(Serial serial, belfry::Tick& tick, Draw& draw);

  template <class Body>
  void in_callback(const Body& body) noexcept {
    try {
      if (!closing_ && !mismatch_in_callback_) body();
    } catch (const Mismatch& mismatch) {
      mismatch_in_callback_ = mismatch.what();
    }
  }

  std::size_t max_timers_;
  bool closing_ = false;
  std::uint64_t errors_ = 0;
  std::optional<std::string> mismatch_in_callback_;
  std::ostringstream trace_;
  std::deque<Entry> entries_ = std::deque<Entry>(1);
  std::vector<HeldTask> held_;
  /// Of the last spike, whose memory `trim` may have given back.
  std::vector<belfry::TimerId> ended_ids_;
  std::stop_source stop_source_;
  std::shared_ptr<int> owner_ = std::make_shared<int>();
  /// What the clocks may still move, all together, so that the wall clock stays before 2075.
  Duration time_left_ = std::chrono::years{45};
  belfry::VirtualTimers timers_;  // after what its sleepers use as it is destroyed
  belfry::TimerGroup group_{timers_};
  Model model_;
};

}  // namespace stress
