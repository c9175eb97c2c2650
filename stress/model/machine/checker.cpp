#include "machine/checker.hpp"

#include <algorithm>
#include <array>
#include <deque>
#include <limits>
#include <map>
#include <relacy/atomic.hpp>
#include <relacy/context.hpp>
#include <relacy/context_base_impl.hpp>
#include <relacy/stdlib/condition_variable.hpp>
#include <relacy/stdlib/event.hpp>
#include <relacy/stdlib/mutex.hpp>
#include <relacy/var.hpp>
#include <sstream>
#include <utility>
#include <vector>

#include "machine/visibility.hpp"

namespace model {
namespace {

/// An execution that takes more turns than this is a livelock.
constexpr unsigned turn_limit = 50'000;

/// The mean number of steps between preemptions, of which a random execution picks one. Always
/// switching at every step would almost never let one thread get a whole call ahead of another.
constexpr std::array<unsigned, 4> strides{2, 6, 20, 60};

/// In half of the random executions, one step in this many is also a stall of up to so many turns:
/// enough for the other threads to get through several calls, or to go to sleep.
constexpr unsigned steps_between_stalls = 100;
constexpr unsigned longest_stall = 64;

/// A Word's state. It outlives the Word, so that a late use is reported and does not crash.
struct Cell {
  rl::atomic<std::uint64_t> value;
  rl::var<bool> alive;
  const Word* word = nullptr;  // null once it is destroyed
};

struct Execution {
  unsigned stride = 1;
  bool stalls = false;
  unsigned unjoined = 0;
  std::deque<Cell> cells;
  std::map<const void*, rl::var<bool>> plain;
  std::array<const void*, max_threads> parked_on{};
  std::array<unsigned, max_threads> steps_to_freeze{};
  std::array<std::vector<std::size_t>, max_threads> stored_since_fence;
  bool thawed = false;
};

void (*current_case)() = nullptr;
std::uint64_t executions_begun = 0;
Execution* current = nullptr;  // abandoned by a failure, as its parts need Relacy to be destroyed

rl::debug_info info(Place place) { return {place.function, place.file, place.line}; }

rl::memory_order relacy_order(std::memory_order order) {
  switch (order) {
    case std::memory_order_relaxed:
      return rl::mo_relaxed;
    case std::memory_order_consume:
    case std::memory_order_acquire:
      return rl::mo_acquire;
    case std::memory_order_release:
      return rl::mo_release;
    case std::memory_order_acq_rel:
      return rl::mo_acq_rel;
    default:
      return rl::mo_seq_cst;
  }
}

/// Relacy replaces operator new, and makes a choice at each delete. That would double the search
/// for each one, so allocations go straight to malloc.
struct Allocations : rl::context {
  static void stop_tracking() { rl::ctx().*& Allocations::disable_alloc_ = 1; }
};

void execute() {
  Allocations::stop_tracking();
  ++executions_begun;
  current = new Execution;
  if (rl::ctx().is_random_sched()) current->stride = strides.at(choose(strides.size()));
  current->stalls = searching_at_random() && choose(2) == 0;
  current_case();
  require(std::ranges::none_of(current->cells, &Cell::word), "no atomic is leaked");
  delete std::exchange(current, nullptr);
}

/// Leaves out the steps that have no place, and the second listing, by thread.
std::string abridge(const std::string& history) {
  std::istringstream lines(history);
  std::string kept;
  for (std::string line; std::getline(lines, line) && line != "thread 0:";) {
    if (!line.ends_with("(0)") || line.find("DATA RACE") != std::string::npos) kept += line + '\n';
  }
  return kept;
}

/// Relacy's own driver, but for one scheduler: it runs a failed execution again, to record it.
template <template <rl::thread_id_t> class Scheduler, std::size_t threads>
Verdict search(rl::test_params params, void (*run_case)()) {
  using Suite = rl::simulate_thunk<execute, threads - 1>;
  current_case = run_case;
  std::ostringstream history;
  std::ostringstream progress;
  params.output_stream = &history;
  params.progress_stream = &progress;
  params.execution_depth_limit = turn_limit;

  rl::ostringstream failed;
  if (rl::run_test<Suite, Scheduler<threads>>(params, failed, false) == rl::test_result_success) {
    return {params.stop_iteration, {}};
  }
  params.initial_state = failed.str();
  params.collect_history = true;
  rl::run_test<Suite, Scheduler<threads>>(params, failed, true);
  return {params.stop_iteration, "Relacy: " + abridge(history.str())};
}

/// One operation on a Word: a step, and then no preemption until it is over.
class Access {
 public:
  Access(std::size_t cell, Place place, bool preemptible = true) {
    if (preemptible) step();
    rl::ctx().disable_preemption();
    const bool known = cell < current->cells.size();
    require(known && current->cells[cell].alive({}).load(), "no use after free", place);
    cell_ = &current->cells[cell];
  }
  Access(const Access&) = delete;
  Access& operator=(const Access&) = delete;
  ~Access() { rl::ctx().enable_preemption(); }

  rl::atomic<std::uint64_t>* operator->() const { return &cell_->value; }

 private:
  Cell* cell_;
};

}  // namespace

Verdict search_all(unsigned preemptions, void (*run_case)()) {
  rl::test_params params;
  params.search_type = rl::sched_bound;
  params.context_bound = preemptions;
  return search<rl::context_bound_scheduler, threads_in_a_full_search>(params, run_case);
}

Verdict search_at_random(std::uint64_t executions, void (*run_case)()) {
  rl::test_params params;
  params.iteration_count = executions;
  return search<rl::random_scheduler, max_threads>(params, run_case);
}

bool searching_at_random() { return rl::ctx().is_random_sched(); }

void require(bool condition, const char* claim, Place place) {
  if (!condition) rl::ctx().fail_test(claim, rl::test_result_user_assert_failed, info(place));
}

/// The linker sends failed assertions here, so that they come with the steps that led to them.
void fail_assertion(const char* claim, const char* file, unsigned line,
                    const char* function) asm("__wrap___assert_fail");
void fail_assertion(const char* claim, const char* file, unsigned line, const char* function) {
  require(false, claim, Place(function, file, line));
}

unsigned choose(unsigned count) { return rl::rand(count); }

std::uint64_t execution() { return executions_begun; }

Thread::Thread(std::function<void()> body) : body_(std::move(body)) {
  const auto enter = [](void* self) -> void* {
    static_cast<Thread*>(self)->body_();
    return nullptr;
  };
  ++current->unjoined;
  handle_ = rl::ctx().create_thread(enter, this);
}

Thread::~Thread() {
  static_cast<rl::win_waitable_object*>(handle_)->wait(false, false, info(Place()));
  --current->unjoined;
}

std::size_t thread_index() { return rl::thread_index(); }

void step() {
  unsigned& steps = current->steps_to_freeze[thread_index()];
  const bool freezes = steps == 1 && !current->thawed;
  if (steps != 0) --steps;
  if (freezes) park(&current->thawed, false);
  if (current->stalls && choose(steps_between_stalls) == 0) {
    for (unsigned turns = choose(longest_stall); turns > 0; --turns) rl::ctx().yield(1, {});
  }
  if (current->stride == 1 || choose(current->stride) == 0) rl::ctx().sched();
}

void yield(Place place) { rl::ctx().yield(1, info(place)); }

bool park(const void* address, bool timed, Place place) {
  current->parked_on[thread_index()] = address;
  const rl::unpark_reason reason = rl::ctx().park_current_thread(timed, false, false, info(place));
  current->parked_on[thread_index()] = nullptr;
  return reason == rl::unpark_reason_normal;
}

void unpark(const void* address, int threads, Place place) {
  for (std::size_t thread = 0; thread < max_threads && threads > 0; ++thread) {
    if (current->parked_on[thread] != address) continue;
    current->parked_on[thread] = nullptr;
    rl::ctx().unpark_thread(static_cast<rl::thread_id_t>(thread), false, info(place));
    --threads;
  }
}

void freeze_within(unsigned steps) {
  current->steps_to_freeze[thread_index()] = steps == 0 ? 0 : 1 + choose(steps);
}

std::ptrdiff_t frozen_threads() { return std::ranges::count(current->parked_on, &current->thawed); }

void thaw() {
  current->thawed = true;
  unpark(&current->thawed, std::numeric_limits<int>::max());
}

// Constructions come by the hundred, so they have no place in the history.
Word::Word(std::uint64_t value) : cell_(current->cells.size()) {
  const rl::preemption_disabler at_once(rl::ctx());
  Cell& cell = current->cells.emplace_back();
  cell.value.store(value, rl::mo_relaxed, {});
  cell.alive({}).store(true);
  cell.word = this;
}

Word::~Word() {
  current->cells[cell_].alive({}).store(false);
  current->cells[cell_].word = nullptr;
}

// A thread that is alone can only read the latest value, so setting up and tearing down are cheap.
std::uint64_t Word::load(std::memory_order order, bool preemptible, Place place) const {
  if (current->unjoined == 0) return current->cells.at(cell_).value.debug_value();
  return Access(cell_, place, preemptible)->load(relacy_order(order), info(place));
}

void Word::store(std::uint64_t value, std::memory_order order, Place place) {
  Access(cell_, place)->store(value, relacy_order(order), info(place));
  if (current->unjoined != 0) current->stored_since_fence[thread_index()].push_back(cell_);
}

std::uint64_t Word::update(Update update, std::uint64_t operand, std::memory_order order,
                           Place place) {
  const Access word(cell_, place);
  switch (update) {
    case Update::add:
      return word->fetch_add(operand, relacy_order(order), info(place));
    case Update::bit_and:
      return word->fetch_and(operand, relacy_order(order), info(place));
    case Update::bit_or:
      return word->fetch_or(operand, relacy_order(order), info(place));
    default:
      return word->exchange(operand, relacy_order(order), info(place));
  }
}

// Only a random search has spurious failures: each would double a full one.
bool Word::compare_exchange(std::uint64_t& expected, std::uint64_t desired, bool weak,
                            std::memory_order success, std::memory_order failure, Place place) {
  const Access word(cell_, place);
  const rl::debug_info at = info(place);
  if (weak && rl::ctx().is_random_sched()) {
    return word->compare_exchange_weak(expected, desired, relacy_order(success), at,
                                       relacy_order(failure), at);
  }
  return word->compare_exchange_strong(expected, desired, relacy_order(success), at,
                                       relacy_order(failure), at);
}

bool Word::compare_exchange_both(Half low, Half high, Place place) {
  const Access first(low.word.cell_, place);
  const Access second(high.word.cell_, place, false);
  const bool equal = first->debug_value() == low.expected && second->debug_value() == high.expected;
  const auto swap = [&](const Access& word, Half half) {
    if (equal) {
      word->exchange(half.desired, rl::mo_seq_cst, info(place));
    } else {
      half.expected = ~word->debug_value();  // so that it fails, and reads the latest value
      word->compare_exchange_strong(half.expected, 0, rl::mo_seq_cst, info(place));
    }
  };
  swap(first, low);
  swap(second, high);
  return equal;
}

// The kernel reads the latest value. So does a compare-and-swap that fails.
void Word::wait(std::uint64_t expected, Place place) {
  if (const Access word(cell_, place); word->debug_value() != expected) {
    word->compare_exchange_strong(expected, expected, rl::mo_relaxed, info(place));
    return;
  }
  park(this, false, place);
}

void Word::wake(int threads, Place place) {
  const Access word(cell_, place);
  unpark(this, threads, place);
}

void fence() {
  std::vector<std::size_t>& stored = current->stored_since_fence[thread_index()];
  for (const std::size_t cell : stored) order_own_stores(current->cells[cell].value);
  stored.clear();
}

void fence_all_threads() {
  step();
  for (Cell& cell : current->cells) show_to_all(cell.value);
}

void zero(std::span<std::byte> memory, Place place) {
  step();
  const rl::preemption_disabler at_once(rl::ctx());
  const std::byte* const end = memory.data() + memory.size();
  std::vector<bool> in_a_word(memory.size());
  for (Cell& cell : current->cells) {
    const auto* const address = reinterpret_cast<const std::byte*>(cell.word);
    if (std::less<>()(address, memory.data()) || !std::less<>()(address, end)) continue;
    cell.value.store(0, rl::mo_release, {});
    std::fill_n(in_a_word.begin() + (address - memory.data()), sizeof(Word), true);
  }
  for (std::size_t i = 0; i < memory.size(); ++i) {
    if (!in_a_word[i]) memory[i] = std::byte{};
  }
  const auto last = current->plain.lower_bound(end);
  for (auto noted = current->plain.lower_bound(memory.data()); noted != last; ++noted) {
    noted->second(info(place)).store(true);
  }
}

void note_read(const void* address, Place place) {
  const auto found = current->plain.find(address);
  require(found != current->plain.end(), "memory is written before it is read", place);
  found->second(info(place)).load();
}

void note_write(const void* address, Place place) {
  current->plain[address](info(place)).store(true);
}

}  // namespace model
