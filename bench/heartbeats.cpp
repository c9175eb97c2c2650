// The heartbeats on each library that has a thread of its own.

#include "heartbeats.hpp"

#include <thread>

#include "peers/all.hpp"

namespace bench {
namespace {

/// Asio and the map wake for each distinct deadline, so a careful user rounds a heartbeat's up to
/// a whole millisecond.
template <class Peer>
struct OnWholeMilliseconds : Peer {
  void repeat(typename Peer::Timer& timer, Duration period) {
    const auto first = std::chrono::ceil<std::chrono::milliseconds>(Clock::now() + period);
    this->repeat_at(timer, first, period);
  }
};

struct ServiceHeartbeats {
  template <class Peer>
  void operator()(benchmark::State& state, Peer& peer) const {
    peer.expect(Heartbeats<Peer>::period());
    Heartbeats<Peer> heartbeats(peer);
    heartbeats.start([] {});
    do {
      std::this_thread::sleep_for(heartbeats.between_looks());
    } while (heartbeats.look());
    peer.stop();
    heartbeats.report(state);
  }
};

}  // namespace

void add_heartbeat_benchmarks() {
  const Case heartbeats{"heartbeats", 100'000, Passes::two};
  add_for<Belfry, BelfryNoPool>(heartbeats, ServiceHeartbeats{});
  add_for<OnWholeMilliseconds<AsioPool>, OnWholeMilliseconds<Asio>, LibeventCoarse,
          OnWholeMilliseconds<LockedMap>>(heartbeats.with(Passes::one), ServiceHeartbeats{});
}

}  // namespace bench
