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
#include "support/detached.hpp"
#include "support/random.hpp"

namespace stress {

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
    std::weak_ptr<int> capture;
    Duration max_jitter{};
    bool on_token = false;
    bool guarded = false;
  };

  struct Draw : Random {
    Draw(std::uint64_t seed, int size) : Random(seed), magnitude(size) {}
    int magnitude;
  };

  class Callback;

  // ---- lockstep.cpp: steps, runs and comparisons ----
  void perform(Step::Kind kind, Draw& draw);
  Duration any_duration(Draw& draw) const;
  Duration any_delay(Draw& draw) const;
  belfry::AnyTime time_on(ClockIndex clock, Duration delay) const;
  void cancel(Serial serial, Draw& draw);
  void reset(Serial serial, Draw& draw);
  void set_interval(Serial serial, Draw& draw);
  void compare_move(Serial serial, bool real, bool modelled);
  void adopt_jitter(Serial serial);
  void request_stop();
  void expire_guard();
  void move_time(Step::Kind kind, Draw& draw);
  void advance(Duration duration);
  void compare_clocks() const;
  void compare_all() const;

  // ---- adding.cpp: new timers and their callbacks ----
  void add(Draw& draw);
  void add_scheduled(Draw& draw, bool repeats);
  belfry::Schedule any_start(Draw& draw, Model::Spec& spec);
  template <class Call>
  void admit(const Model::Spec& spec, Entry entry, Draw& draw, const Call& call);
  [[nodiscard]] bool full() const { return max_timers_ != 0 && model_.size() == max_timers_; }
  Detached sleep(Duration delay);
  void run(Serial serial, belfry::Tick& tick, Draw& draw, std::uint64_t last_run);
  template <class Body>
  void in_callback(const Body& body) noexcept;

  std::size_t max_timers_;
  bool closing_ = false;
  std::optional<std::string> mismatch_in_callback_;
  std::ostringstream trace_;
  std::deque<Entry> entries_{1};
  std::stop_source stop_source_;
  std::shared_ptr<int> owner_ = std::make_shared<int>();
  /// What the clocks may still move, all together, so that the wall clock stays before 2075.
  Duration time_left_ = std::chrono::years{45};
  belfry::VirtualTimers timers_;  // after what its sleepers use as it is destroyed
  Model model_;
};

}  // namespace stress
