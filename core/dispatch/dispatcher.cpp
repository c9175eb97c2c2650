#include "dispatch/dispatcher.hpp"

#include <new>

#include "dispatch/handout.hpp"
#include "engine/errors.hpp"

namespace belfry::detail {

BELFRY_HOT Dispatcher::Outcome Dispatcher::dispatch(Priority priority) noexcept {
  Outcome outcome = Outcome::done;
  for (Budget budget; agenda_.has_due(priority) && !budget.spent(); budget.spend()) {
    if (pool_ != nullptr && agenda_.first_due(priority).route == Route::usual) {
      pool_->take_first_due(agenda_, priority);
      continue;
    }
    if (pool_ != nullptr) pool_->publish(agenda_);  // what came before it goes first
    try {
      deliver_first(priority);
    } catch (const std::bad_alloc&) {
      return Outcome::no_memory;
    }
    if (engine_.inert()) return Outcome::look_again;
    outcome = Outcome::look_again;
    if (agenda_.may_be_outranked(priority)) break;
  }
  if (pool_ != nullptr) pool_->publish(agenda_, WorkerPool::Waking::soon);
  return agenda_.has_due(priority) ? Outcome::look_again : outcome;
}

void Dispatcher::deliver_first(Priority priority) {
  Handout handout(agenda_, priority, executor_ ? Usually::as_task : Usually::here);
  const Handout::Delivered delivered = handout.deliver(engine_, [&](Task task) {
    if (auto error = attempt([&] { executor_(std::move(task)); })) {
      report(engine_, engine_.id_of(handout.key()), {}, std::move(error));
    }
  });
  if (delivered.to_file != SlotIndex::none) agenda_.refile(delivered.to_file);
}

}  // namespace belfry::detail
