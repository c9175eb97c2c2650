#pragma once

#include <condition_variable>
#include <cstddef>
#include <limits>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace belfry::detail {

/// Stands between Belfry's threads and one Asio context, which may be destroyed at any time.
///
/// Whatever must not outlive the context, a handler or an executor, is kept in an Entry, and is
/// touched only by an action that the gate lets through. The context closes the gate as it shuts
/// down. That waits for the actions in progress, refuses later ones, and empties each entry that is
/// still listed. No action runs under the lock, so one may call the gate again.
class ContextGate {
 public:
  class Entry {
   public:
    Entry() = default;
    Entry(const Entry&) = delete;
    Entry& operator=(const Entry&) = delete;
    virtual ~Entry() = default;

    /// Destroys all that refers to the context.
    virtual void discard() noexcept = 0;

   private:
    friend class ContextGate;
    std::size_t index_ = unlisted;
  };

  /// Keeps the entry until it is removed or the gate closes. False if it is closed already.
  bool add(std::shared_ptr<Entry> entry) {
    const std::lock_guard lock(mutex_);
    if (closed_) return false;
    entries_.push_back(std::move(entry));
    entries_.back()->index_ = entries_.size() - 1;
    return true;
  }

  /// Calls `action`, unless the gate is closed.
  template <class Action>
  void pass(const Action& action) {
    std::unique_lock lock(mutex_);
    if (closed_) return;
    const Passage passage(*this, lock);
    action();
  }

  /// Takes the entry off the list and calls `action`, unless it is not listed or the gate is
  /// closed. So of several callers one at most acts. The caller holds a reference to the entry.
  template <class Action>
  void remove(Entry& entry, const Action& action) {
    std::unique_lock lock(mutex_);
    if (closed_ || entry.index_ == unlisted) return;
    entries_.back()->index_ = entry.index_;
    std::swap(entries_[entry.index_], entries_.back());
    entries_.pop_back();
    entry.index_ = unlisted;
    const Passage passage(*this, lock);
    action();
  }

  void close() noexcept {
    std::unique_lock lock(mutex_);
    closed_ = true;
    empty_.wait(lock, [this] { return passing_ == 0; });
    const std::vector<std::shared_ptr<Entry>> left = std::exchange(entries_, {});
    lock.unlock();
    for (const auto& entry : left) entry->discard();
  }

 private:
  static constexpr std::size_t unlisted = std::numeric_limits<std::size_t>::max();

  /// Counts an action in progress, and lets go of the lock for as long.
  class Passage {
   public:
    Passage(ContextGate& gate, std::unique_lock<std::mutex>& lock) : gate_(gate), lock_(lock) {
      ++gate_.passing_;
      lock_.unlock();
    }
    Passage(const Passage&) = delete;
    Passage& operator=(const Passage&) = delete;
    ~Passage() {
      lock_.lock();
      if (--gate_.passing_ == 0 && gate_.closed_) gate_.empty_.notify_all();
    }

   private:
    ContextGate& gate_;
    std::unique_lock<std::mutex>& lock_;
  };

  std::mutex mutex_;
  std::condition_variable empty_;
  std::vector<std::shared_ptr<Entry>> entries_;
  std::size_t passing_ = 0;
  bool closed_ = false;
};

}  // namespace belfry::detail
