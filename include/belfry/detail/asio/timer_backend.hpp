#pragma once

#include <belfry/detail/asio/native_timer.hpp>
#include <belfry/detail/asio/scheduled_timer.hpp>
#include <belfry/detail/asio/scheduler_choice.hpp>
#include <utility>
#include <variant>

namespace belfry::detail {

/// The service that gives each new AsioTimer its state. The context's first AsioTimer makes it,
/// which fixes the choice of scheduler. Later ones cost one look-up, as a steady_timer does.
template <class Asio, class WaitTraits>
class TimerBackend final : public Asio::Context::service {
  using Native = NativeTimer<Asio, WaitTraits>;

 public:
  using State = std::variant<Native, ScheduledTimer<Asio>>;

  using key_type = TimerBackend;
  static inline typename Asio::Context::id id;  // the key where there is no RTTI

  explicit TimerBackend(typename Asio::Context& owner)
      : Asio::Context::service(owner),
        scheduler_(Asio::template service<SchedulerChoice<Asio>>(owner).fix()) {
    if (scheduler_ == nullptr) native_ = &Asio::template service<typename Native::Service>(owner);
  }

  [[nodiscard]] static State make_state(typename Asio::Context& context) {
    const auto& backend = Asio::template service<TimerBackend>(context);
    if (backend.native_ != nullptr) return State(std::in_place_type<Native>, *backend.native_);
    return State(std::in_place_type<ScheduledTimer<Asio>>, *backend.scheduler_);
  }

 private:
  void shutdown() override {}

  // One of these is null.
  const ChosenScheduler<Asio>* const scheduler_;
  typename Native::Service* native_ = nullptr;
};

}  // namespace belfry::detail
