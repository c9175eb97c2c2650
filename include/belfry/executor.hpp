#pragma once

#include <atomic>
#include <belfry/detail/callable.hpp>
#include <belfry/detail/export.hpp>
#include <belfry/detail/when.hpp>
#include <belfry/task.hpp>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace belfry {

namespace detail {

/// What the copies of an Executor share. It is aligned so that its count has a line to itself, and
/// so that a pointer to it has spare bits.
class alignas(64) ExecutorTarget {
 public:
  ExecutorTarget() = default;
  ExecutorTarget(const ExecutorTarget&) = delete;
  ExecutorTarget& operator=(const ExecutorTarget&) = delete;

  virtual void submit(Task task) = 0;

  /// Relaxed: the caller has a reference already.
  void retain() noexcept { references_.fetch_add(1, std::memory_order_relaxed); }
  /// Each holder releases its use, and the last acquires them all.
  void release() noexcept {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) delete this;
  }

 protected:
  virtual ~ExecutorTarget() = default;

 private:
  std::atomic<std::size_t> references_{1};
};

template <class F>
class ExecutorOf final : public ExecutorTarget {
 public:
  explicit ExecutorOf(F&& submit) : submit_(std::move(submit)) {}
  void submit(Task task) override { static_cast<void>(submit_(std::move(task))); }

 private:
  F submit_;
};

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
      detail::refuse_argument("executor", "is a null or empty callable");
    target_ = new detail::ExecutorOf<F>(std::move(submit));
  }

  /// Runs the callback at once on the timer thread, with no Task: for callbacks of microseconds.
  [[nodiscard]] static Executor direct() noexcept { return {}; }

  Executor(const Executor& other) noexcept : target_(other.target_) {
    if (target_ != nullptr) target_->retain();
  }
  Executor& operator=(Executor other) noexcept {
    std::swap(target_, other.target_);
    return *this;
  }
  ~Executor() {
    if (target_ != nullptr) target_->release();
  }

 private:
  friend struct detail::Access;

  Executor() noexcept = default;

  detail::ExecutorTarget* target_ = nullptr;  // null for direct()
};

}  // namespace belfry
