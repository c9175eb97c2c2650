// The part of Lockstep that asks both sides the same questions.

#include <string_view>
#include <unordered_map>

#include "reference/lockstep.hpp"

namespace stress {

std::array<Duration, 3> read_clocks(const belfry::Scheduler& timers) {
  return {timers.now().time_since_epoch(),
          timers.now<std::chrono::system_clock>().time_since_epoch(),
          timers.now<belfry::BootClock>().time_since_epoch()};
}

bool same_time(std::optional<Duration> real, std::optional<Duration> modelled) {
  return modelled == never ? real > std::chrono::years{20} : real == modelled;
}

void Lockstep::compare_clocks() const {
  const std::array modelled{model_.now(steady), model_.now(wall), model_.now(boot)};
  agree(read_clocks(timers_) == modelled, "the clocks");
}

void Lockstep::compare_all() const {
  if (mismatch_in_callback_) throw Mismatch(*mismatch_in_callback_);
  compare_clocks();
  agree(timers_.size() == model_.size(), "size()");
  agree(errors_ == model_.errors(), "the calls of on_error");
  std::size_t members = 0;
  for (Serial serial = 1; serial < entries_.size(); ++serial) {
    const Entry& entry = entries_[serial];
    if (!entry.id) continue;
    const auto real = entry.handle.id() ? entry.handle.remaining() : timers_.remaining(entry.id);
    agree(same_time(real, model_.remaining(serial)), "remaining()");
    agree(entry.capture.expired() != model_.live(serial), "when the callable is destroyed");
    if (entry.in_group && model_.live(serial)) ++members;
  }
  agree(group_.size() == members, "the size of the group");
  const auto counts = [](const belfry::Stats& stats) {
    return std::array{stats.added,    stats.finished, stats.cancelled,
                      stats.rejected, stats.runs,     stats.missed};
  };
  agree(counts(timers_.stats()) == counts(model_.stats()), "stats()");
}

void Lockstep::compare_inspect() {
  trace_ << "inspect";
  std::unordered_map<belfry::TimerId, Serial> unvisited;
  for (Serial serial = 1; serial < entries_.size(); ++serial) {
    if (entries_[serial].id && model_.live(serial)) unvisited[entries_[serial].id] = serial;
  }
  std::size_t visits = 0;
  timers_.inspect([&](const belfry::TimerInfo& info) {
    ++visits;
    agree(timers_.id_from(info.id.raw()) == info.id, "id_from()");
    const auto found = unvisited.extract(info.id);
    if (found) compare_info(found.mapped(), info);  // or else it is a sleep
  });
  agree(unvisited.empty() && visits == model_.size(), "which timers inspect visits");
}

void Lockstep::compare_info(Serial serial, const belfry::TimerInfo& info) const {
  const Model::Info expected = model_.info(serial);
  const char* const label = entries_[serial].label;
  agree(info.state == expected.state, "TimerInfo::state");
  agree(same_time(info.time, expected.time), "TimerInfo::time");
  agree(
      label != nullptr ? info.name == label : info.name.find("Callback") != std::string_view::npos,
      "TimerInfo::name");
}

}  // namespace stress
