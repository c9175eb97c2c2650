#pragma once

#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/scheduler_choice.hpp>
#include <belfry/detail/executor_scope.hpp>
#include <belfry/executor.hpp>
#include <belfry/task.hpp>
#include <memory>
#include <mutex>
#include <optional>
#include <utility>

namespace belfry::detail {

/// The `submit` of an asio_executor. It sends each run through the context's expiry queue to the
/// executor.
template <class Asio, class E>
class Poster {
 public:
  Poster(std::shared_ptr<ContextState<Asio>> context, const E& executor)
      : context_(std::move(context)), target_(std::make_shared<Target>(executor)) {
    if (!context_->resources.add(target_)) target_->shut_down();
  }
  Poster(Poster&&) noexcept = default;
  Poster& operator=(Poster&&) = delete;
  ~Poster() {
    if (!target_) return;
    target_->shut_down();
    context_->resources.remove(*target_);
  }

  void operator()(Task run) const {
    context_->expiries->send(std::shared_ptr(target_), {std::move(run)});
  }

 private:
  /// It is a resource because even the destructor of a strand needs its context.
  class Target final : public ContextResource, public ExpiryReceiver {
   public:
    explicit Target(const E& executor) : executor_(executor) {}

    void shut_down() noexcept override {
      const std::lock_guard lock(mutex_);
      executor_.reset();
    }

    void receive(Expiry expiry) override {
      std::unique_lock lock(mutex_);
      const std::optional<E> executor = executor_;
      lock.unlock();  // a post that drops the run may end the timer, and so shut this down
      if (executor) Asio::post(*executor, std::move(expiry.run));
    }

   private:
    std::mutex mutex_;
    std::optional<E> executor_;
  };

  std::shared_ptr<ContextState<Asio>> context_;
  std::shared_ptr<Target> target_;
};

template <class Asio, class E>
Executor posting_to(const E& executor) {
  if constexpr (HasContext<E, Asio>) {
    typename Asio::Context& owner = context_of<Asio>(executor);
    const auto& context = state_of<Asio>(owner);
    // Which scheduler will use this is not yet known. If the context has no locking, then only
    // use_scheduler shows that one with no thread is meant. The scope checks each in its turn.
    if (!context->has_locking &&
        !Asio::template service<SchedulerChoice<Asio>>(owner).has_choice()) {
      throw_locking_is_off();
    }
    Executor poster(Poster<Asio, E>(context, executor));
    ExecutorScope::adopt(context->scope, poster);
    return poster;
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
