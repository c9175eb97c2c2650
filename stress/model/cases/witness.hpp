#pragma once

// The oracle for one timer.

#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <limits>
#include <utility>

#include "machine/checker.hpp"
#include "machine/kernel.hpp"

namespace model {

/// A user's variable: a race on it fails the search.
template <class T>
class Plain {
 public:
  Plain() { note_write(this); }

  [[nodiscard]] T get(Place place = Place()) const {
    note_read(this, place);
    return value_;
  }
  void set(T value, Place place = Place()) {
    note_write(this, place);
    value_ = value;
  }

 private:
  T value_{};
};

/// A user's semaphore.
class Count {
 public:
  void add(Place place = Place()) {
    word_.update(Word::Update::add, 1, std::memory_order_release, place);
    word_.wake(std::numeric_limits<int>::max(), place);
  }
  void wait_for(std::uint64_t count, Place place = Place()) {
    for (std::uint64_t seen = 0;
         (seen = word_.load(std::memory_order_acquire, true, place)) < count;) {
      word_.wait(seen, place);
    }
  }

 private:
  Word word_{0};
};

/// Watches a callable. Its runs, its destruction and every use of the bytes that hold it must each
/// be ordered after the one before. It is never early, and is destroyed exactly once.
class Witness {
 public:
  /// Has nothing to destroy, so its slot is freed as soon as its timer ends.
  class BareCallback {
   public:
    explicit BareCallback(Witness& witness) : witness_(&witness) {}
    BareCallback(BareCallback&& other) noexcept : witness_(std::exchange(other.witness_, nullptr)) {
      note_write(this);
    }
    void operator()() {
      note_write(this);
      witness_->run();
    }

   protected:
    Witness* witness_;
  };

  class Callback : public BareCallback {
   public:
    explicit Callback(Witness& witness) : BareCallback(witness) {}
    Callback(Callback&&) = default;
    ~Callback() {
      if (witness_ == nullptr) return;
      step();
      note_write(this);
      require(!witness_->destroyed(), "a callable is destroyed once");
      witness_->destroyed_.set(true);
    }
  };

  explicit Witness(std::function<void()> body = [] {}) : body_(std::move(body)) {}
  Witness(const Witness&) = delete;
  Witness& operator=(const Witness&) = delete;
  ~Witness() { require(bare_ || destroyed(), "every callable is destroyed"); }

  /// For a timer that is about to be added with this delay.
  Callback callback(std::chrono::nanoseconds delay = {}) {
    not_before_ = elapsed() + delay;
    return Callback(*this);
  }
  BareCallback bare_callback(std::chrono::nanoseconds delay = {}) {
    not_before_ = elapsed() + delay;
    bare_ = true;
    return BareCallback(*this);
  }

  // The caller of these must be ordered after the last run, or the destruction.
  [[nodiscard]] int runs(Place place = Place()) const { return runs_.get(place); }
  [[nodiscard]] bool destroyed(Place place = Place()) const { return destroyed_.get(place); }
  [[nodiscard]] std::chrono::nanoseconds last_start(Place place = Place()) const {
    return last_start_.get(place);
  }

  void wait_for_runs(std::uint64_t count, Place place = Place()) { ended_.wait_for(count, place); }

 private:
  void run() {
    require(elapsed() >= not_before_, "no callback starts before its deadline");
    last_start_.set(elapsed());
    step();
    body_();
    require(!destroyed(), "a callable outlives its runs");
    runs_.set(runs() + 1);
    ended_.add();
  }

  std::function<void()> body_;
  std::chrono::nanoseconds not_before_{};
  bool bare_ = false;
  Plain<std::chrono::nanoseconds> last_start_;
  Plain<int> runs_;
  Plain<bool> destroyed_;
  Count ended_;
};

}  // namespace model
