#pragma once

// Each library, with a callback that holds a std::shared_ptr and two words while it is pending.

#include <cstdint>
#include <memory>
#include <optional>

#include "peers/all.hpp"

namespace bench {

struct HoldingCall {
  void operator()() const { probe->fire(); }

  Probe* probe;
  std::uint64_t serial = 0;
  std::shared_ptr<std::uint64_t> request = std::make_shared<std::uint64_t>();
};

/// Each start copies `call`, so each timer counts references to a request of its own.
template <class Peer>
struct HoldingTimer : Peer::Timer {
  HoldingTimer(Peer& peer, Probe& target) : Peer::Timer(peer, target), call{&target} {}
  HoldingCall call;
};

struct BelfryHolding : Belfry {
  using Timer = HoldingTimer<Belfry>;
  void start(Timer& timer, Duration delay) { timer.id = scheduler().run_after(delay, timer.call); }
};

struct AsioHolding : Asio {
  using Timer = HoldingTimer<Asio>;
  void start(Timer& timer, Duration delay) {
    timer.timer.expires_after(delay);
    timer.timer.async_wait([call = timer.call](const asio::error_code& error) {
      if (!error) call();
    });
  }
};

struct LockedMapHolding : LockedMap {
  using Timer = HoldingTimer<LockedMap>;
  void start(Timer& timer, Duration delay) { timer.key = add(Clock::now() + delay, timer.call); }
};

/// libevent keeps one pointer, so the copy lies beside the event, and nothing is allocated.
struct LibeventHolding : Libevent {
  struct Timer final : Probe {
    Timer(Libevent& peer, Probe& target) : call{&target}, item(peer, *this) {}
    void fire() override { (*held)(); }

    HoldingCall call;
    std::optional<HoldingCall> held;
    Libevent::Timer item;
  };

  void start(Timer& timer, Duration delay) {
    timer.held = timer.call;
    Libevent::start(timer.item, delay);
  }
  void cancel(Timer& timer) {
    event_del(&timer.item.item);  // waits for a run, which would be using the copy
    timer.held.reset();
  }
};

}  // namespace bench
