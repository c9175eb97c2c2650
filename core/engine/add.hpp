#pragma once

#include <belfry/detail/callable.hpp>
#include <belfry/detail/plan.hpp>
#include <belfry/detail/share.hpp>
#include <cstdint>

#include "engine/engine.hpp"

namespace belfry::detail {

/// What the adder gets besides an id.
struct Wanted {
  /// Set before the timer can run, for a handle.
  Share* share = nullptr;
  AtLimit at_limit = AtLimit::fail;
  /// For a Timer, whose plan must have extras: it starts Idle, and with one pin, which is the
  /// handle's.
  bool idle = false;
};

TimerId add(Engine& engine, Duration delay, CallableSource callable, Share* share = nullptr);
TimerId add(Engine& engine, When when, CallableSource callable);
TimerId add(Engine& engine, const Plan& plan, CallableSource callable, Wanted wanted);

}  // namespace belfry::detail
