// An add can race the end of its executor's scope. The add registers its scheduler, publishes and
// registers its timer, and then reads `ended_`. The end sets `ended_`, and then sweeps what is
// registered. All of that is sequentially consistent, so at least one of the two cancels the timer.

#include <array>
#include <belfry/detail/engine_ref.hpp>
#include <belfry/detail/executor_scope.hpp>
#include <bit>
#include <cstdint>
#include <utility>

#include "operations/cancel.hpp"
#include "operations/wait.hpp"

namespace belfry::detail {

/// The pages of slots that a scope's timers have used, so that its end need not search the others.
///
/// An add must not allocate, so the size is fixed, and pages that are `bit_count` apart share a
/// bit. Beside a million timers, a bit stands for four pages.
class PageFilter {
 public:
  void insert(SlotIndex index) noexcept {
    const std::uint32_t bit = static_cast<std::uint32_t>(index) / elements_per_page % bit_count;
    const std::uint64_t mask = std::uint64_t{1} << bit % word_bits;
    std::atomic<std::uint64_t>& word = words_[bit / word_bits];
    if ((word.load() & mask) == 0) word.fetch_or(mask);
  }

  void clear() noexcept {
    for (std::atomic<std::uint64_t>& word : words_) word.store(0);
  }

  /// Calls `visit(first)` with the first index of each page below `end` that may have been used.
  template <class Visit>
  void for_each_page(std::uint32_t end, const Visit& visit) const {
    for (std::uint32_t word = 0; word < words_.size(); ++word) {
      for (std::uint64_t bits = words_[word].load(); bits != 0; bits &= bits - 1) {
        const std::uint32_t bit =
            word * word_bits + static_cast<std::uint32_t>(std::countr_zero(bits));
        for (std::uint32_t first = bit * elements_per_page; first < end;
             first += bit_count * elements_per_page) {
          if (first >= first_index) visit(first);
        }
      }
    }
  }

 private:
  static constexpr std::uint32_t word_bits = 64;
  static constexpr std::uint32_t bit_count = 4096;

  std::array<std::atomic<std::uint64_t>, bit_count / word_bits> words_{};
};

struct ExecutorScope::Registration {
  explicit Registration(Registration* older) noexcept : next(older) {}

  Registration* const next;
  std::atomic<Serial> serial{Serial::none};
  EngineRef engine;  // under the mutex
  PageFilter pages;
};

ExecutorScope::~ExecutorScope() {
  for (const Registration* entry = schedulers_.load(); entry != nullptr;) {
    delete std::exchange(entry, entry->next);
  }
}

ExecutorScope::Registration* ExecutorScope::find(const Engine& engine) const noexcept {
  Registration* entry = schedulers_.load();
  while (entry != nullptr && entry->serial.load() != engine.serial) entry = entry->next;
  return entry;
}

// The entry of a scheduler that is gone is used again, so the list stays as short as it can.
ExecutorScope::Registration& ExecutorScope::register_scheduler(Engine& engine) {
  if (Registration* const entry = find(engine)) [[likely]]
    return *entry;
  if (check_thread_ != nullptr && engine.has_own_thread) check_thread_();
  EngineRef former;  // released after the mutex, as that may run user code
  const std::lock_guard lock(mutex_);
  if (Registration* const entry = find(engine)) return *entry;
  Registration* entry = schedulers_.load();
  while (entry != nullptr && !entry->engine->driver.expired()) entry = entry->next;
  if (entry == nullptr) {
    entry = new Registration(schedulers_.load());
    schedulers_.store(entry);
  }
  former = std::exchange(entry->engine, EngineRef(engine));
  entry->pages.clear();
  entry->serial.store(engine.serial);
  return *entry;
}

void ExecutorScope::register_timer(Registration& registration, TimerId id) noexcept {
  if (id) registration.pages.insert(index_of(key_of(id)));
}

void ExecutorScope::end_timers() noexcept {
  ended_.store(true);
  for (const Registration* entry = schedulers_.load(); entry != nullptr; entry = entry->next) {
    std::unique_lock lock(mutex_);
    const EngineRef engine(*entry->engine);
    lock.unlock();
    sweep(*engine, *entry);
  }
}

// If the scope that is read is a later timer's, the cancel finds this one gone: see slot.hpp. The
// sweep also waits for the timers that another thread is ending.
void ExecutorScope::sweep(Engine& engine, const Registration& registration) const noexcept {
  EngineGuard guard(engine);
  if (!guard) return;
  registration.pages.for_each_page(engine.storage.slots.end(), [&](std::uint32_t first) {
    const auto end_if_ours = [&](SlotIndex index, Slot& slot) {
      if (engine.in_forked_child() ||
          static_cast<std::uint32_t>(index) >= first + elements_per_page)
        return false;
      const Snapshot timer(engine, index, slot);
      if (!timer.state.is(Phase::free) &&
          timer.traits.dispatch_target() == DispatchTarget::executor &&
          engine.storage.scopes[index].get() == this) {
        cancel(guard, timer.key());
        wait_for_end(guard, timer.key());
      }
      return true;
    };
    engine.storage.for_each_slot(end_if_ours, SlotIndex{first});
  });
}

}  // namespace belfry::detail
