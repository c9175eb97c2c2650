#pragma once

#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/scheduler_link.hpp>
#include <belfry/scheduler.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <stdexcept>

namespace belfry::detail {

/// What the AsioTimers of a context need of the scheduler that use_scheduler gave it. That
/// scheduler may be destroyed first.
template <class Asio>
struct ChosenScheduler {
  ChosenScheduler(typename Asio::Context& owner, Scheduler& timers)
      : link(timers), context(state_for<Asio>(owner, link)) {}

  SchedulerLink link;
  std::shared_ptr<ContextState<Asio>> context;
};

/// The service that remembers a context's use_scheduler until its first AsioTimer is made.
template <class Asio>
class SchedulerChoice final : public Asio::Context::service {
 public:
  using key_type = SchedulerChoice;
  static inline typename Asio::Context::id id;  // the key where there is no RTTI

  explicit SchedulerChoice(typename Asio::Context& owner) : Asio::Context::service(owner) {}

  void choose(Scheduler& timers) {
    const ChosenScheduler<Asio> chosen(this->context(), timers);
    const std::lock_guard lock(mutex_);
    if (fixed_) {
      throw std::logic_error(
          "belfry: use_scheduler must come before the context's first AsioTimer");
    }
    chosen_.emplace(chosen);
  }

  /// Null if none was chosen.
  [[nodiscard]] const ChosenScheduler<Asio>* fix() {
    const std::lock_guard lock(mutex_);
    fixed_ = true;
    return chosen_ ? &*chosen_ : nullptr;
  }

  [[nodiscard]] bool has_choice() {
    const std::lock_guard lock(mutex_);
    return chosen_.has_value();
  }

 private:
  void shutdown() override {}

  std::mutex mutex_;
  bool fixed_ = false;
  std::optional<ChosenScheduler<Asio>> chosen_;
};

}  // namespace belfry::detail
