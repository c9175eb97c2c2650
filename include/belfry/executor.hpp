#pragma once

#include <atomic>
#include <belfry/detail/callable.hpp>
#include <belfry/detail/export.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/task.hpp>
#include <concepts>
#include <cstddef>
#include <memory>
#include <type_traits>
#include <utility>

namespace belfry {

class Executor;
class Schedule;

namespace detail {

class ExecutorScope;

/// What the copies of an Executor share. It is aligned so that its count has a line to itself.
class alignas(64) ExecutorTarget {
 public:
  ExecutorTarget() = default;
  ExecutorTarget(const ExecutorTarget&) = delete;
  ExecutorTarget& operator=(const ExecutorTarget&) = delete;
  virtual ~ExecutorTarget() = default;

  virtual void submit(Task task) = 0;

  /// Null for an ordinary executor. It is fixed before the executor is first used.
  std::shared_ptr<ExecutorScope> scope;

 private:
  friend class TargetRef;

  std::atomic<std::size_t> references_{1};
};

/// A counted reference in one word. A std::shared_ptr takes two, which would make each timer's side
/// block 112 bytes instead of 96.
class TargetRef {
 public:
  TargetRef() noexcept = default;
  explicit TargetRef(ExecutorTarget* fresh) noexcept : target_(fresh) {}
  /// Relaxed: the caller has a reference already.
  TargetRef(const TargetRef& other) noexcept : target_(other.target_) {
    if (target_ != nullptr) target_->references_.fetch_add(1, std::memory_order_relaxed);
  }
  TargetRef(TargetRef&& other) noexcept : target_(std::exchange(other.target_, nullptr)) {}
  TargetRef& operator=(TargetRef other) noexcept {
    std::swap(target_, other.target_);
    return *this;
  }
  /// Each holder releases its use, and the last acquires them all.
  ~TargetRef() {
    if (target_ != nullptr && target_->references_.fetch_sub(1, std::memory_order_acq_rel) == 1) {
      delete target_;
    }
  }

  explicit operator bool() const noexcept { return target_ != nullptr; }
  ExecutorTarget* operator->() const noexcept { return target_; }

 private:
  ExecutorTarget* target_ = nullptr;
};

template <class F>
class ExecutorOf final : public ExecutorTarget {
 public:
  explicit ExecutorOf(F&& submit) : submit_(std::move(submit)) {}
  void submit(Task task) override { static_cast<void>(submit_(std::move(task))); }

 private:
  F submit_;
};

template <class E>
concept MakesExecutor = std::invocable<E&, Task> || std::is_base_of_v<Executor, E> ||
                        requires(E& source) { source.operator Executor(); };

/// Whether this looks like an executor or a context of Asio's, which is easily given in error.
template <class E>
concept AsioLike = !MakesExecutor<E> && (requires(E& executor) { executor.context(); } ||
                                         requires(E& strand) { strand.running_in_this_thread(); } ||
                                         requires(E& context) { context.get_executor(); });

}  // namespace detail

/// Where one timer runs: see Schedule::via. It is cheap to copy, and copies share one target.
///
/// Each due run goes to `submit` as a Task, from the timer thread, in order, even while every
/// worker is blocked. The run can be cancelled, moved or disarmed until that Task is called.
/// `submit` must not block, and what it refers to must outlive the timers and schedules that use
/// it.
class Executor {
 public:
  /// Throws std::invalid_argument for a null or empty callable.
  template <class F>
    requires(!std::same_as<F, Executor> && std::invocable<F&, Task>)
  Executor(F submit) {
    if (detail::is_empty(submit))
      detail::throw_invalid_argument("executor", "is a null or empty callable");
    target_ = detail::TargetRef(new detail::ExecutorOf<F>(std::move(submit)));
  }

  template <detail::AsioLike E>
  Executor(const E& /*executor*/) {
    static_assert(sizeof(E) == 0, "belfry: wrap an executor of Asio's in belfry::asio_executor");
  }

  /// Runs the callback at once on the timer thread, with no Task: for callbacks of microseconds.
  [[nodiscard]] static Executor direct() noexcept { return {}; }

  /// There is no move, so an Executor that was moved from still works.
  Executor(const Executor& other) noexcept = default;
  Executor& operator=(const Executor& other) noexcept = default;
  ~Executor() = default;

 private:
  friend class detail::ExecutorScope;
  friend class Schedule;

  Executor() noexcept = default;

  detail::TargetRef target_;  // empty for direct()
};

}  // namespace belfry
