#pragma once

// Narrows the values that later loads of a Relacy atomic may return. Only checker.cpp includes
// this.
//
// Relacy's own fences will not do. They take no account of sequentially consistent loads and
// stores, which the core pairs its fences with. They also publish data, which the core's must not
// rely on.

#include <cstdint>
#include <relacy/atomic.hpp>
#include <relacy/context.hpp>

#include "machine/checker.hpp"

namespace model {

/// The threads of a full search: the case's own, and the two that it starts.
inline constexpr std::size_t threads_in_a_full_search = 3;

rl::atomic_data* stores_of(rl::atomic<std::uint64_t>& atomic);

/// An explicit instantiation may name a private member.
template <auto member>
struct Revealed {
  friend rl::atomic_data* stores_of(rl::atomic<std::uint64_t>& atomic) { return atomic.*member; }
};
template struct Revealed<&rl::generic_atomic<std::uint64_t, false>::impl_>;

/// Calls `visit` with Relacy's record of each store that a load could still return.
template <class Visit>
void for_each_store(rl::atomic<std::uint64_t>& atomic, const Visit& visit) {
  const auto visit_all = [&](auto* stores) {
    for (auto& store : stores->history_) visit(store);
  };
  if (rl::ctx().is_random_sched()) {
    visit_all(static_cast<rl::atomic_data_impl<max_threads>*>(stores_of(atomic)));
  } else {
    visit_all(static_cast<rl::atomic_data_impl<threads_in_a_full_search>*>(stores_of(atomic)));
  }
}

/// From now on, no sequentially consistent load returns anything older than this thread's stores.
inline void order_own_stores(rl::atomic<std::uint64_t>& atomic) {
  const rl::thread_id_t self = rl::ctx().threadx_->index_;
  for_each_store(atomic, [self](auto& store) { store.seq_cst_ |= store.thread_id_ == self; });
}

/// From now on, no load of any kind returns anything older than the latest store.
inline void show_to_all(rl::atomic<std::uint64_t>& atomic) {
  for_each_store(atomic, [](auto& store) { store.acq_rel_timestamp_ = 0; });
}

}  // namespace model
