// How many operations a second, beside the peers.

#include "peers/all.hpp"
#include "peers/belfry_kinds.hpp"
#include "peers/holding.hpp"
#include "workloads.hpp"

namespace bench {
namespace {

template <class... Options>
void add_churn_with(const Case& which) {
  add_for<BelfryNew<Options>..., BelfryKept<Options>...>(which, Churn{1});
}

void add_churn() {
  for (const std::size_t producers : {1U, 2U}) {
    add_for_all({"churn", producers}, Churn{producers});
  }
  const Case alone{"churn", 1};
  add_churn_with<option::Coarse, option::Via, option::Guard, option::Label, option::Jitter>(alone);
  add_for<BelfryGroup, BelfryGroupNew, BelfryScoped, BelfryTimer, LibeventCoarse>(alone, Churn{1});
  add_for<BelfryHolding, AsioHolding, LibeventHolding, LockedMapHolding>({"churn_holding", 1},
                                                                         Churn{1});
  // So many in flight that the timer thread has inserted each before it is cancelled.
  add_for_all({"churn_filed", 1}, Churn{1, 65'536});
  add_for_all({"churn_crossed", 2}, CrossChurn{});
}

void add_postpone() {
  add_for_all({"postpone", 1}, Postpone{});
  add_for<BelfryCoarseArm, BelfryCoarseRefresh, LibeventCoarse>({"postpone", 1}, Postpone{});
}

/// A pass of these takes a peer a second or more, so most peers get two.
void add_runs() {
  const Case fire{"fire", 1};
  add_for<Belfry, BelfryNoPool, BelfryNew<option::StopToken>, BelfryCalendar>(fire, Fire{});
  add_for<AsioPool, Asio, Libevent, LockedMap>(fire.with(Passes::two), Fire{});
  add_with_and_without_pools({"post", 1}, Post{});
  const Case repeating{"repeating", 1};
  add_for<Belfry, BelfryNoPool, BelfryLoop, Libevent>(repeating, Repeating{});
  add_for<AsioPool, Asio, LockedMap>(repeating.with(Passes::two), Repeating{});
}

}  // namespace

void add_throughput_benchmarks() {
  add_churn();
  add_postpone();
  add_runs();
}

}  // namespace bench
