#pragma once

// The expiry queue is the only way from Belfry's timer thread into an Asio context. The timer
// thread puts what is due in a list, and one of the context's own threads delivers it. So the timer
// thread never touches a handler, its allocator or its executor. Only the first message of a batch
// wakes the context.
//
// The list is not delivered at once. A context that was busy may have input that came before the
// deadline and that it has not yet read, and that input must win over its timeout. So the expiry
// queue takes three turns in the context's own queue. The first fixes the batch. The context polls
// its sockets before the second, which puts their handlers ahead of the third. The third delivers.

#include <algorithm>
#include <belfry/task.hpp>
#include <belfry/time.hpp>
#include <cstddef>
#include <memory>
#include <mutex>
#include <shared_mutex>
#include <utility>
#include <vector>

namespace belfry::detail {

/// Something that has come due: the run of a timer with `via`, or else a deadline.
struct Expiry {
  /// For what has no deadline of its own. It is delivered after all that was sent before it.
  static constexpr TimePoint in_turn = TimePoint::max();

  Task run;
  TimePoint deadline = in_turn;
};

class ExpiryReceiver {
 public:
  /// Called on one of the context's threads, by one at a time. It must not call a handler.
  virtual void receive(Expiry expiry) = 0;

 protected:
  ~ExpiryReceiver() = default;
};

template <class Asio>
class ExpiryQueue final : public std::enable_shared_from_this<ExpiryQueue<Asio>>,
                          private Asio::Operation {
 public:
  explicit ExpiryQueue(typename Asio::Queue& queue) : Asio::Operation(&on_turn), queue_(queue) {}

  /// Any thread may call this. It takes the receiver, unless it throws std::bad_alloc or the queue
  /// is closed. The caller may not rely on this queue afterwards, which the receiver kept alive.
  template <class Receiver>
  void send(std::shared_ptr<Receiver>&& receiver, Expiry&& expiry) {
    std::unique_lock lock(mutex_);
    if (closed_) return;
    arrived_.emplace_back(std::move(receiver), std::move(expiry));
    if (self_) return;
    self_ = this->shared_from_this();
    stage_ = Stage::fix_batch;
    post_after_unlocking(lock, *this);
  }

  /// Puts an operation straight in the context's queue. False once this queue is closed.
  [[nodiscard]] bool post(typename Asio::Operation& operation) noexcept {
    std::unique_lock lock(mutex_);
    if (closed_) return false;
    post_after_unlocking(lock, operation);
    return true;
  }

  /// After this call, no other thread reaches the context through this queue.
  void close() noexcept {
    std::unique_lock lock(mutex_);
    closed_ = true;
    const std::vector<Message> dropped = std::exchange(arrived_, {});
    lock.unlock();
    const std::lock_guard wait_for_posts(posting_);
  }

 private:
  enum class Stage { fix_batch, let_input_in, deliver };

  struct Message {
    Message(std::shared_ptr<ExpiryReceiver> to, Expiry&& what) noexcept
        : receiver(std::move(to)), expiry(std::move(what)) {}

    std::shared_ptr<ExpiryReceiver> receiver;
    Expiry expiry;
    std::size_t position = 0;  // in its batch, which keeps equal deadlines in order
  };

  /// The thread that a post wakes takes `mutex_` first of all, and must not find it held.
  void post_after_unlocking(std::unique_lock<std::mutex>& lock,
                            typename Asio::Operation& operation) noexcept {
    const std::shared_lock keep_the_context(posting_);
    lock.unlock();
    queue_.post_immediate_completion(&operation, false);
  }

  /// Asio calls this with no owner to destroy an operation that is still queued at the shutdown.
  static void on_turn(void* owner, typename Asio::Operation* operation,
                      const typename Asio::ErrorCode& /*error*/, std::size_t /*bytes*/) {
    auto& expiries = *static_cast<ExpiryQueue*>(operation);
    if (owner == nullptr) {
      expiries.batch_.clear();
      const auto last_use = std::move(expiries.self_);
    } else if (expiries.stage_ == Stage::let_input_in) {
      expiries.take_another_turn(Stage::deliver);
    } else {
      expiries.deliver_batch();
      expiries.fix_next_batch();
    }
  }

  void take_another_turn(Stage stage) noexcept {
    stage_ = stage;
    queue_.post_immediate_completion(this, false);
  }

  void deliver_batch() {
    try {
      while (delivered_ < batch_.size()) {
        Message message = std::move(batch_[delivered_++]);
        message.receiver->receive(std::move(message.expiry));
      }
    } catch (...) {
      take_another_turn(Stage::deliver);  // the rest goes on when the context is run again
      throw;
    }
    batch_.clear();
    delivered_ = 0;
  }

  void fix_next_batch() noexcept {
    std::shared_ptr<ExpiryQueue> last_use;
    std::unique_lock lock(mutex_);
    if (arrived_.empty()) {
      last_use = std::move(self_);
      return;
    }
    batch_.swap(arrived_);
    lock.unlock();
    sort_batch();
    take_another_turn(Stage::let_input_in);
  }

  /// The timer thread sends in order, but a wait that starts overdue is sent at its start.
  void sort_batch() noexcept {
    bool sorted = true;
    TimePoint latest = TimePoint::min();
    for (Message& message : batch_) {
      TimePoint& deadline = message.expiry.deadline;
      if (deadline == Expiry::in_turn) deadline = latest;
      if (deadline < latest) sorted = false;
      latest = std::max(latest, deadline);
    }
    if (sorted) return;
    for (std::size_t i = 0; i < batch_.size(); ++i) batch_[i].position = i;
    std::ranges::sort(batch_, {}, [](const Message& message) {
      return std::pair(message.expiry.deadline, message.position);
    });
  }

  typename Asio::Queue& queue_;
  /// Shared during each post, so that `close` can wait for those in progress.
  std::shared_mutex posting_;

  std::mutex mutex_;
  bool closed_ = false;
  std::vector<Message> arrived_;
  std::shared_ptr<ExpiryQueue> self_;  // set while this is in the context's queue, or has its turn

  // These belong to whoever posts this queue, and then to the thread that gives it its turn. They
  // have a cache line of their own, as the timer thread goes on sending meanwhile.
  alignas(64) Stage stage_ = Stage::fix_batch;
  std::vector<Message> batch_;
  std::size_t delivered_ = 0;
};

}  // namespace belfry::detail
