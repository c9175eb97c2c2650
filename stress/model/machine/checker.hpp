#pragma once

// What the model check uses of Relacy, whose own headers only checker.cpp includes.
//
// Relacy runs a case many times on fibers. In each execution it chooses which thread takes the next
// step, and which of the values that the memory model allows each load returns.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace model {

/// The case's own thread, and those that it starts.
inline constexpr std::size_t max_threads = 6;

/// A line of source, for the history of a failure. As a default argument it names the caller's.
struct Place {
  explicit Place(const char* in_function = __builtin_FUNCTION(),
                 const char* in_file = __builtin_FILE(), unsigned at_line = __builtin_LINE())
      : function(in_function), file(in_file), line(at_line) {}

  const char* function;
  const char* file;
  unsigned line;
};

// ---- Searching ----

struct Verdict {
  std::uint64_t executions;
  std::string failure;  // what went wrong and each step that led there, or empty
};

/// Every execution with at most this many preemptions, of a case that starts two threads.
Verdict search_all(unsigned preemptions, void (*run_case)());
/// This many random executions, the same ones each time.
Verdict search_at_random(std::uint64_t executions, void (*run_case)());

bool searching_at_random();

/// Fails the search unless `condition` holds.
void require(bool condition, const char* claim, Place place = Place());
/// A number below `count`. The search tries each.
unsigned choose(unsigned count);
/// Counts executions, over all searches.
std::uint64_t execution();

// ---- Threads ----

class Thread {
 public:
  explicit Thread(std::function<void()> body);
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;
  ~Thread();  // joins

 private:
  std::function<void()> body_;
  void* handle_;
};

std::size_t thread_index();

/// A point at which another thread may run.
void step();
/// The same in a loop that waits for another thread.
void yield(Place place = Place());

/// Blocks until `unpark(address)`, and orders no memory. If `timed`, the search may end the wait at
/// any step instead, and the result is false. With every thread blocked for good, the case fails.
bool park(const void* address, bool timed, Place place = Place());
void unpark(const void* address, int threads, Place place = Place());

/// Blocks this thread at one of its next `steps` steps, until `thaw`. Zero calls that off.
void freeze_within(unsigned steps);
std::ptrdiff_t frozen_threads();
void thaw();

// ---- Memory ----

/// An atomic word. Any use that is not ordered after its construction and before its destruction
/// fails the search.
class Word {
 public:
  enum class Update { exchange, add, bit_and, bit_or };

  explicit Word(std::uint64_t value);
  Word(const Word&) = delete;
  Word& operator=(const Word&) = delete;
  ~Word();

  [[nodiscard]] std::uint64_t load(std::memory_order order, bool preemptible, Place place) const;
  void store(std::uint64_t value, std::memory_order order, Place place);
  std::uint64_t update(Update update, std::uint64_t operand, std::memory_order order, Place place);
  bool compare_exchange(std::uint64_t& expected, std::uint64_t desired, bool weak,
                        std::memory_order success, std::memory_order failure, Place place);

  /// A strong, sequentially consistent compare-and-swap of two words in one step.
  struct Half {
    Word& word;
    std::uint64_t expected;
    std::uint64_t desired;
  };
  static bool compare_exchange_both(Half low, Half high, Place place);

  /// As a futex.
  void wait(std::uint64_t expected, Place place);
  void wake(int threads, Place place);

 private:
  std::size_t cell_;
};

/// Later sequentially consistent loads, on any thread, see this thread's earlier stores. That is
/// all that the core asks of a fence, and it publishes nothing.
void fence();
/// Later loads of any kind see every thread's earlier stores. It publishes nothing either.
void fence_all_threads();

/// As the kernel takes pages back: in one step, each Word in this memory gets a release store of
/// zero, and the rest a plain write of zeroes.
void zero(std::span<std::byte> memory, Place place);

/// Declare an access to plain memory. Two that are unordered, one of them a write, fail the search.
void note_read(const void* address, Place place = Place());
void note_write(const void* address, Place place = Place());

}  // namespace model
