#include <belfry/sleep.hpp>
#include <new>
#include <utility>

#include "engine/engine.hpp"

namespace belfry {

/// A sleep's callable. It resumes the coroutine when it is run or, failing that, when it is
/// destroyed. The slot lets only one thread do either, which makes the resume exactly once.
class Sleep::Resumer {
 public:
  /// On the stack of await_suspend, which must not touch the Sleep once the timer is published.
  struct Source {
    Sleep* sleep;
    std::coroutine_handle<> coroutine;
    bool accepted = false;
  };

  static void construct(void* storage, void* from, TimerId id) {
    Source& source = *static_cast<Source*>(from);
    source.accepted = true;
    source.sleep->id_ = id;
    source.sleep->coroutine_ = source.coroutine;
    new (storage) Resumer(source.sleep);
  }
  static void invoke(void* storage, Tick& /*tick*/) { at(storage).resume(true); }
  static void destroy(void* storage) noexcept { at(storage).resume(false); }
  static constexpr detail::CallableOps ops{construct, invoke, destroy};

 private:
  explicit Resumer(Sleep* sleep) noexcept : sleep_(sleep) {}

  static Resumer& at(void* storage) noexcept {
    return *std::launder(static_cast<Resumer*>(storage));
  }

  void resume(bool ran) {
    Sleep* const sleep = std::exchange(sleep_, nullptr);
    if (sleep == nullptr || !sleep->coroutine_) return;
    sleep->elapsed_ = ran && !sleep->token_.stop_requested();
    std::exchange(sleep->coroutine_, nullptr).resume();
  }

  Sleep* sleep_;
};

Sleep::~Sleep() {
  if (std::exchange(coroutine_, nullptr)) engine_->cancel(id_);
}

bool Sleep::await_ready() noexcept {
  elapsed_ = false;
  return token_.stop_requested() || engine_->stopped();
}

bool Sleep::await_suspend(std::coroutine_handle<> coroutine) {
  detail::Plan plan;
  plan.first = when_;
  plan.token = token_;
  plan.on_stop_request = detail::OnStopRequest::run_now;  // so that it resumes where callbacks run
  Resumer::Source source{this, coroutine};
  engine_->add(plan, {&Resumer::ops, &source}, detail::AtLimit::fail);
  return source.accepted;
}

}  // namespace belfry
