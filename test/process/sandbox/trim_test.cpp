// trim keeps its promise where memory is locked, or comes in large pages.

#include <sys/mman.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "process/child.hpp"
#include "support/memory.hpp"

namespace belfry::test {
namespace {

/// Unless this is zero, the library sees pages of this size, as on some ARM servers.
std::size_t large_page = 0;

}  // namespace

long real_sysconf(int name) asm("__real_sysconf");
long wrap_sysconf(int name) asm("__wrap_sysconf");
long wrap_sysconf(int name) {
  return name == _SC_PAGESIZE && large_page != 0 ? static_cast<long>(large_page)
                                                 : real_sysconf(name);
}

void* real_mmap(void*, std::size_t, int, int, int, off_t) asm("__real_mmap");
void* wrap_mmap(void*, std::size_t, int, int, int, off_t) asm("__wrap_mmap");
void* wrap_mmap(void* address, std::size_t bytes, int access, int flags, int file, off_t offset) {
  std::size_t room = bytes + large_page;
  void* memory = real_mmap(address, room, access, flags, file, offset);
  if (memory == MAP_FAILED || large_page == 0) return memory;
  return std::align(large_page, bytes, memory, room);
}

namespace {

/// The smallest spike that the reference's promise covers.
constexpr std::size_t smallest_spike = 50'000;

/// In bytes.
struct Spike {
  std::int64_t peak;
  std::int64_t trim_said;
  std::int64_t kept;
};

Spike trim_after_a_spike(std::size_t size, bool repeating) {
  std::vector<TimerId> ids(size);
  VirtualTimers timers;
  timers.post(nothing);
  timers.advance(0s);
  const std::int64_t baseline = resident_baseline();
  for (TimerId& id : ids)
    id = repeating ? timers.run_every(1h, nothing) : timers.run_after(2h, forbidden);
  timers.advance(1h);
  const std::int64_t peak = resident_baseline() - baseline;
  for (const TimerId id : ids) timers.cancel(id);
  const auto said = static_cast<std::int64_t>(timers.trim());
  return {peak, said, resident_baseline() - baseline};
}

void expect_four_fifths_of_a_spike_to_come_back(bool repeating) {
  const Spike spike = trim_after_a_spike(smallest_spike, repeating);
  EXPECT_GT(spike.trim_said, spike.peak / 2);
  EXPECT_LE(spike.kept, spike.peak / 5);
}

TEST(Trim, GivesBackFourFifthsOfTheSmallestSpikeWithPagesOf64Kilobytes) {
  for (const bool repeating : {false, true}) {
    EXPECT_TRUE(succeeds_in_a_child([&] {
      large_page = std::size_t{64} << 10U;
      expect_four_fifths_of_a_spike_to_come_back(repeating);
    }));
  }
}

TEST(Trim, KeepsNoPageOf64KilobytesInTheMiddleOfASpike) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    large_page = std::size_t{64} << 10U;
    EXPECT_LE(trim_after_a_spike(10 * smallest_spike, false).kept, 1 << 20);
  }));
}

bool may_lock_and_discard_memory() {
  constexpr int discard_even_if_locked = 24;
  constexpr std::size_t bytes = std::size_t{64} << 20U;
  void* const memory = mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  const bool allowed = mlock2(memory, bytes, MLOCK_ONFAULT) == 0 &&
                       madvise(memory, bytes, discard_even_if_locked) == 0;
  munmap(memory, bytes);
  return allowed;
}

TEST(Trim, GivesBackFourFifthsOfASpikeInLockedMemory) {
  if (!may_lock_and_discard_memory()) GTEST_SKIP() << "it needs Linux 5.18, and 64 MB to lock";
  EXPECT_TRUE(succeeds_in_a_child([] {
    ASSERT_EQ(mlockall(MCL_FUTURE | MCL_ONFAULT), 0);
    expect_four_fifths_of_a_spike_to_come_back(false);
  }));
}

}  // namespace
}  // namespace belfry::test
