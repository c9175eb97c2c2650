#pragma once

// The expiry queue is the only way from Belfry's timer thread into an Asio context. The timer
// thread puts what is due in a list, and one of the context's own threads hands it on. So the timer
// thread never touches a handler, its allocator or its executor, and the order in which a context
// shuts its services down does not matter.
//
// The list is not handed on at once. A context that was busy may have input that came before the
// deadline and that it has not yet read, and that input must win over its timeout. So the expiry
// queue goes through the context's queue three times. The first pass fixes the batch. The context
// polls its sockets before the second, which puts their handlers ahead of the third. The third
// hands on the batch.

#include <belfry/task.hpp>
#include <belfry/time.hpp>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace belfry::detail {

/// Something that has come due: the run of a timer with `via`, or else a deadline.
struct Expiry {
  Task run;
  TimePoint deadline;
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

  /// Any thread may call this. Expiries are received in order, or dropped once the expiry queue is
  /// closed.
  void send(std::shared_ptr<ExpiryReceiver> receiver, Expiry expiry) {
    Message message{std::move(receiver),
                    std::move(expiry)};  // if it is dropped, the lock goes first
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    arrived_.push_back(std::move(message));
    if (self_) return;
    self_ = this->shared_from_this();
    queue_up(Stage::fix_batch);
  }

  /// Puts an operation straight in the context's queue. False once the expiry queue is closed.
  [[nodiscard]] bool post(typename Asio::Operation& operation) noexcept {
    const std::lock_guard lock(mutex_);
    if (!closed_) queue_.post_immediate_completion(&operation, false);
    return !closed_;
  }

  /// After this call, no other thread reaches the context through the expiry queue.
  void close() noexcept {
    std::vector<Message> dropped;
    const std::lock_guard lock(mutex_);
    closed_ = true;
    dropped.swap(arrived_);
  }

 private:
  enum class Stage { fix_batch, let_input_in, deliver };

  struct Message {
    std::shared_ptr<ExpiryReceiver> receiver;
    Expiry expiry;
  };

  /// Asio calls this with no owner to destroy an operation that is still queued at the shutdown.
  static void on_turn(void* owner, typename Asio::Operation* operation,
                      const typename Asio::ErrorCode& /*error*/, std::size_t /*bytes*/) {
    auto& expiries = *static_cast<ExpiryQueue*>(operation);
    if (owner == nullptr) {
      expiries.batch_.clear();
      const auto last_use = std::move(expiries.self_);
    } else if (expiries.stage_ == Stage::let_input_in) {
      expiries.queue_up(Stage::deliver);
    } else {
      expiries.deliver_batch();
      expiries.fix_next_batch();
    }
  }

  void queue_up(Stage stage) noexcept {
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
      queue_up(Stage::deliver);  // the rest of the batch goes on when the context is run again
      throw;
    }
    batch_.clear();
    delivered_ = 0;
  }

  void fix_next_batch() noexcept {
    std::shared_ptr<ExpiryQueue> last_use;
    const std::lock_guard lock(mutex_);
    batch_.swap(arrived_);
    if (batch_.empty()) {
      last_use = std::move(self_);
    } else {
      queue_up(Stage::let_input_in);
    }
  }

  typename Asio::Queue& queue_;

  std::mutex mutex_;
  bool closed_ = false;
  std::vector<Message> arrived_;
  std::shared_ptr<ExpiryQueue>
      self_;  // set while the expiry queue is in the context's queue, or has its turn

  // These belong to whoever queues the expiry queue, and then to the thread that gives it its turn.
  Stage stage_ = Stage::fix_batch;
  std::vector<Message> batch_;
  std::size_t delivered_ = 0;
};

}  // namespace belfry::detail
