#pragma once

#include <memory>

#include "engine/engine.hpp"
#include "os/poller.hpp"

namespace belfry::detail {

/// Makes the descriptors that a driver waits on, and wires the doorbell to them. The engine shares
/// them, so they stay open for an add that is still returning when the driver is destroyed.
inline std::shared_ptr<os::Poller> connect_poller(Engine& engine) {
  auto poller = std::make_shared<os::Poller>();
  engine.doorbell.connect([poller] { poller->ring(); });
  return poller;
}

}  // namespace belfry::detail
