#pragma once

#include "harness.hpp"
#include "peers/asio.hpp"
#include "peers/belfry.hpp"
#include "peers/libevent.hpp"
#include "peers/locked_map.hpp"

namespace bench {

template <class Workload>
void add_for_peers(const Case& which, Workload workload) {
  add_for<Asio, Libevent, LockedMap>(which, workload);
}

template <class Workload>
void add_for_all(const Case& which, Workload workload) {
  add_for<Belfry>(which, workload);
  add_for_peers(which, workload);
}

/// For a workload whose callbacks run, where it matters which thread runs them.
template <class Workload>
void add_with_and_without_pools(const Case& which, Workload workload) {
  add_for_all(which, workload);
  add_for<BelfryNoPool, AsioPool>(which, workload);
}

}  // namespace bench
