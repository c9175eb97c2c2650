#pragma once

// The parts that make cancel_after a completion token. The token wraps the operation's initiation,
// and that initiation wraps the handler.

#include <belfry/detail/asio/context.hpp>
#include <belfry/detail/asio/limit_slot.hpp>
#include <belfry/detail/asio/time_limit.hpp>
#include <belfry/detail/scheduler_link.hpp>
#include <belfry/scheduler.hpp>
#include <belfry/time.hpp>
#include <concepts>
#include <memory>
#include <type_traits>
#include <utility>

namespace belfry::detail {

template <class Asio, class Token>
struct LimitedToken {
  Scheduler* timers;
  Duration delay;
  Token inner;
};

/// Gives the operation the limit's cancellation slot. Asio finds the executor and the allocator of
/// the inner handler through LimitedAssociator.
template <class Asio, class Handler, class HandlerExecutor>
class LimitedHandler {
 public:
  using Limit = TimeLimit<Asio, HandlerExecutor>;
  using cancellation_slot_type = LimitSlot<Asio>;

  LimitedHandler(Handler&& inner, std::shared_ptr<Limit> limit)
      : inner_(std::move(inner)), limit_(std::move(limit)), slot_(limit_->slot()) {}
  LimitedHandler(LimitedHandler&&) noexcept(std::is_nothrow_move_constructible_v<Handler>) =
      default;
  LimitedHandler& operator=(LimitedHandler&&) = delete;
  ~LimitedHandler() {
    if (limit_) limit_->finish();
  }

  [[nodiscard]] cancellation_slot_type get_cancellation_slot() const noexcept { return slot_; }
  [[nodiscard]] const Handler& inner() const noexcept { return inner_; }

  template <class... Results>
  void operator()(Results&&... results) {
    std::exchange(limit_, nullptr)->finish();
    std::move(inner_)(std::forward<Results>(results)...);
  }

 private:
  Handler inner_;
  std::shared_ptr<Limit> limit_;
  cancellation_slot_type slot_;
};

/// The body of Asio's `associator` for a LimitedHandler. `Inner` is that of the inner handler. As a
/// base, it tells Asio when that handler has no executor of its own, and so can be called directly.
template <class Inner>
struct LimitedAssociator : Inner {
  static typename Inner::type get(const auto& handler, const auto&... fallback) noexcept {
    return Inner::get(handler.inner(), fallback...);
  }
};

/// Whether an operation says where it runs, as a socket's does. Asio gives the system executor for
/// a composed operation that does not know.
template <class Initiation, class Asio>
concept HasIoExecutor = HasExecutor<Initiation, Asio> &&
                        !std::same_as<typename Asio::template ExecutorOf<Initiation, NoExecutor>,
                                      typename Asio::SystemExecutor>;

/// Holds an initiation, and has its executor if it has one.
template <class Asio, class Initiation>
struct InitiationHolder {
  Initiation inner;
};

template <class Asio, HasIoExecutor<Asio> Initiation>
struct InitiationHolder<Asio, Initiation> {
  using executor_type = typename Asio::template ExecutorOf<Initiation, NoExecutor>;
  [[nodiscard]] executor_type get_executor() const noexcept { return Asio::executor_of(inner); }

  Initiation inner;
};

template <class Asio, class Initiation>
class LimitedInitiation : public InitiationHolder<Asio, Initiation> {
 public:
  LimitedInitiation(Initiation initiation, Scheduler& timers, Duration delay)
      : InitiationHolder<Asio, Initiation>{std::move(initiation)},
        timers_(&timers),
        delay_(delay) {}

  template <class Handler, class... Args>
  void operator()(Handler handler, Args&&... args) && {
    static_assert(HasIoExecutor<Initiation, Asio> || HasExecutor<Handler, Asio>,
                  "belfry: the handler of cancel_after needs an executor that has a context: "
                  "use bind_executor or AsioTimer");
    if constexpr (HasIoExecutor<Initiation, Asio>) {
      start(Asio::executor_of(this->inner), handler, std::forward<Args>(args)...);
    } else if constexpr (HasExecutor<Handler, Asio>) {
      start(Asio::executor_of(handler), handler, std::forward<Args>(args)...);
    }
  }

  template <class Handler, class... Args>
  void operator()(Handler handler, Args&&... args) const& {
    LimitedInitiation copy = *this;
    std::move(copy)(std::move(handler), std::forward<Args>(args)...);
  }

 private:
  /// The deadline goes through the expiry queue of the operation's own context, where input can
  /// beat it.
  template <class IoExecutor, class Handler, class... Args>
  void start(const IoExecutor& io_executor, Handler& handler, Args&&... args) {
    using Limited =
        LimitedHandler<Asio, Handler, typename Asio::template ExecutorOf<Handler, IoExecutor>>;
    SchedulerLink scheduler(*timers_);
    const auto& context = state_for<Asio>(context_of<Asio>(io_executor), scheduler);
    const auto limit = std::make_shared<typename Limited::Limit>(
        context, std::move(scheduler), Asio::executor_of(handler, io_executor));
    auto outer_slot = Asio::slot_of(handler);
    if (outer_slot.is_connected()) outer_slot.assign(limit->relay());
    Limited limited(std::move(handler), limit);
    limit->start(delay_,
                 [&] { std::move(this->inner)(std::move(limited), std::forward<Args>(args)...); });
  }

  Scheduler* timers_;
  Duration delay_;
};

/// The body of Asio's `async_result` for a LimitedToken. The base gives the inner token's
/// `return_type`, which the adapters of older versions of Asio ask for.
template <class Asio, class Token, class... Signatures>
struct LimitedResult : Asio::template Result<Token, Signatures...> {
  /// The result's type is spelled out, since Asio asks for it with a dummy initiation.
  template <class Initiation, class... Args>
  static auto initiate(Initiation&& initiation, LimitedToken<Asio, Token> token, Args&&... args)
      -> decltype(Asio::template initiate<Token, Signatures...>(
          std::declval<LimitedInitiation<Asio, std::decay_t<Initiation>>>(), token.inner,
          std::forward<Args>(args)...)) {
    return Asio::template initiate<Token, Signatures...>(
        LimitedInitiation<Asio, std::decay_t<Initiation>>(std::forward<Initiation>(initiation),
                                                          *token.timers, token.delay),
        token.inner, std::forward<Args>(args)...);
  }
};

}  // namespace belfry::detail
