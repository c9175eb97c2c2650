#pragma once

#include <belfry/detail/asio_context.hpp>
#include <belfry/detail/asio_context_gate.hpp>
#include <belfry/executor.hpp>
#include <belfry/task.hpp>
#include <memory>
#include <optional>
#include <utility>

namespace belfry::detail {

/// Posts tasks to an Asio executor while its context lives, and drops them after that.
template <class Asio, class E>
class Poster {
 public:
  explicit Poster(const E& executor)
      : gate_(gate_of<Asio>(executor)), target_(std::make_shared<Target>(executor)) {
    if (!gate_->add(target_)) target_->discard();
  }
  Poster(Poster&&) noexcept = default;
  Poster& operator=(Poster&&) = delete;
  ~Poster() {
    if (target_) gate_->remove(*target_, [this] { target_->discard(); });
  }

  void operator()(Task task) const {
    gate_->pass([&] { Asio::post(*target_->executor, std::move(task)); });
  }

 private:
  /// Even the destructor of a strand needs its context.
  struct Target final : ContextGate::Entry {
    explicit Target(const E& to) : executor(to) {}
    void discard() noexcept override { executor.reset(); }

    std::optional<E> executor;
  };

  std::shared_ptr<ContextGate> gate_;
  std::shared_ptr<Target> target_;
};

template <class Asio, class E>
Executor posting_to(const E& executor) {
  if constexpr (HasContext<E, Asio>) {
    return Executor(Poster<Asio, E>(executor));
  } else {
    return Executor([executor](Task task) { Asio::post(executor, std::move(task)); });
  }
}

template <class Asio, class E>
Executor make_asio_executor(const E& executor) {
  if constexpr (Asio::template can_drop_work<E>) {
    return posting_to<Asio>(Asio::without_work(executor));
  } else {
    return posting_to<Asio>(executor);
  }
}

}  // namespace belfry::detail
