#pragma once

// The inbox is the only way from Belfry's timer thread into an Asio context. The timer thread puts
// what is due in a list, and one of the context's own threads hands it on. So the timer thread
// never touches a handler, its allocator or its executor, and the order in which a context shuts
// its services down does not matter.
//
// The list is not handed on at once. A context that was busy may have input that came before the
// deadline and that it has not yet read, and that input must win over its timeout. So the inbox
// goes through the context's queue three times. The first pass fixes the batch. The context polls
// its sockets before the second, which puts their handlers ahead of the third. The third hands on
// the batch.

#include <belfry/task.hpp>
#include <belfry/time.hpp>
#include <cstddef>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

// In the asio_*.hpp headers, the parameter `Asio` is StandaloneAsio from <belfry/asio.hpp> or
// BoostAsio from <belfry/boost_asio.hpp>. Each gives one library's names, and holds no logic.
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
class Inbox final : public std::enable_shared_from_this<Inbox<Asio>>, private Asio::Operation {
 public:
  explicit Inbox(typename Asio::Queue& queue) : Asio::Operation(&on_turn), queue_(queue) {}

  /// Any thread may call this. Expiries are received in order, or dropped once the inbox is closed.
  void send(std::shared_ptr<ExpiryReceiver> receiver, Expiry expiry) {
    Letter letter{std::move(receiver), std::move(expiry)};  // if it is dropped, the lock goes first
    const std::lock_guard lock(mutex_);
    if (closed_) return;
    arrived_.push_back(std::move(letter));
    if (self_) return;
    self_ = this->shared_from_this();
    queue_up(Pass::fix_batch);
  }

  /// Puts an operation straight in the context's queue. False once the inbox is closed.
  [[nodiscard]] bool post(typename Asio::Operation& operation) noexcept {
    const std::lock_guard lock(mutex_);
    if (!closed_) queue_.post_immediate_completion(&operation, false);
    return !closed_;
  }

  /// After this call, no other thread reaches the context through the inbox.
  void close() noexcept {
    std::vector<Letter> dropped;
    const std::lock_guard lock(mutex_);
    closed_ = true;
    dropped.swap(arrived_);
  }

 private:
  enum class Pass { fix_batch, let_input_in, hand_on };

  struct Letter {
    std::shared_ptr<ExpiryReceiver> receiver;
    Expiry expiry;
  };

  /// Asio calls this with no owner to destroy an operation that is still queued at the shutdown.
  static void on_turn(void* owner, typename Asio::Operation* operation,
                      const typename Asio::ErrorCode& /*error*/, std::size_t /*bytes*/) {
    auto& inbox = *static_cast<Inbox*>(operation);
    if (owner == nullptr) {
      inbox.batch_.clear();
      const auto last_use = std::move(inbox.self_);
    } else if (inbox.pass_ == Pass::let_input_in) {
      inbox.queue_up(Pass::hand_on);
    } else {
      inbox.hand_on_batch();
      inbox.fix_next_batch();
    }
  }

  void queue_up(Pass pass) noexcept {
    pass_ = pass;
    queue_.post_immediate_completion(this, false);
  }

  void hand_on_batch() {
    try {
      while (handed_on_ < batch_.size()) {
        Letter letter = std::move(batch_[handed_on_++]);
        letter.receiver->receive(std::move(letter.expiry));
      }
    } catch (...) {
      queue_up(Pass::hand_on);  // the rest of the batch goes on when the context is run again
      throw;
    }
    batch_.clear();
    handed_on_ = 0;
  }

  void fix_next_batch() noexcept {
    std::shared_ptr<Inbox> last_use;
    const std::lock_guard lock(mutex_);
    batch_.swap(arrived_);
    if (batch_.empty()) {
      last_use = std::move(self_);
    } else {
      queue_up(Pass::let_input_in);
    }
  }

  typename Asio::Queue& queue_;

  std::mutex mutex_;
  bool closed_ = false;
  std::vector<Letter> arrived_;
  std::shared_ptr<Inbox> self_;  // set while the inbox is in the context's queue, or has its turn

  // These belong to whoever queues the inbox, and then to the thread that gives it its turn.
  Pass pass_ = Pass::fix_batch;
  std::vector<Letter> batch_;
  std::size_t handed_on_ = 0;
};

}  // namespace belfry::detail
