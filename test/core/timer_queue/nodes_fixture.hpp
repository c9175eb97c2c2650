#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "slot/storage.hpp"
#include "support/testing.hpp"
#include "time/scramble.hpp"
#include "timer_queue/rank.hpp"

namespace belfry::detail {

using namespace std::chrono_literals;

/// Makes nodes, for tests of what orders them.
class WithNodes : public testing::Test {
 protected:
  using Timers = std::vector<NodeRef>;
  using Order = std::vector<SlotIndex>;
  static constexpr Instant start{1000h};

  /// Due this long after `start`.
  NodeRef timer(Duration delay, Duration slack = {}) {
    const SlotIndex index = storage.take_slot(caches_).index;
    Node& node = storage.nodes[index];
    node.set_deadline(start + delay);
    const Traits traits =
        Traits{}.with(Trait::own_slack).with_slack_step(log_scale::step_of(slack));
    node.set_traits(traits.with_sequence(++sequence_));
    return {index, &node};
  }

  /// In no order, and the same each time.
  Timers scattered(std::size_t count, Duration from, Duration width) {
    Timers timers;
    while (timers.size() < count) {
      timers.push_back(timer(from + Duration{scramble(sequence_) >> 1U} % width));
    }
    return timers;
  }

  static Order by_rank(Timers timers) {
    std::ranges::sort(timers,
                      [](NodeRef a, NodeRef b) { return Rank::of(*a.node) < Rank::of(*b.node); });
    Order order;
    for (const NodeRef one : timers) order.push_back(one.index);
    return order;
  }

  /// Erases a third of them, from both.
  template <class Structure>
  static void thin_out(Structure& structure, Timers& timers) {
    std::erase_if(timers, [&](NodeRef one) {
      if (scramble(static_cast<std::uint32_t>(one.index)) % 3 != 0) return false;
      structure.erase(one);
      return true;
    });
  }

  Storage storage{os::Pages::small};

 private:
  Caches caches_;
  std::uint64_t sequence_ = 0;
};

}  // namespace belfry::detail
