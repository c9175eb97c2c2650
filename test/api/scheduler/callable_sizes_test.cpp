#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include "support/each_driver.hpp"

namespace belfry::test {
namespace {

struct Tally {
  Count runs = 0;
  Count alive = 0;
};

/// A callable of exactly this size and alignment, which checks its place and its contents.
template <std::size_t size, std::size_t alignment>
class alignas(alignment) Sized {
 public:
  Sized(Tally& tally, std::uint8_t mark) : tally_(&tally) {
    bytes_.fill(mark);
    ++tally_->alive;
  }
  Sized(Sized&& other) noexcept : Sized(*other.tally_, other.bytes_[0]) { other.check(); }
  ~Sized() {
    check();
    --tally_->alive;
  }

  void operator()() const {
    check();
    ++tally_->runs;
  }

 private:
  void check() const {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(this) % alignment, 0U);
    EXPECT_EQ(self_, this);
    EXPECT_EQ(std::ranges::count(bytes_, bytes_[0]), std::ssize(bytes_));
  }

  Tally* tally_;
  const void* self_ = this;
  std::array<std::uint8_t, size - 2 * sizeof(void*)> bytes_;
};

template <std::size_t size, std::size_t alignment>
TimerId add_sized(const Schedule& schedule, Tally& tally, std::uint8_t mark) {
  static_assert(sizeof(Sized<size, alignment>) == size);
  return schedule.run(Sized<size, alignment>(tally, mark));
}

using CallableSizes = OnEachDriver;
BELFRY_ON_EACH_DRIVER(CallableSizes);

TEST_P(CallableSizes, EachIsKeptWholeAndAlignedAndIsDestroyedOnce) {
  const std::array adds{add_sized<24, 8>,  add_sized<32, 8>,   add_sized<32, 16>,
                        add_sized<64, 8>,  add_sized<64, 16>,  add_sized<72, 8>,
                        add_sized<32, 32>, add_sized<128, 128>};
  Tally tally;
  const auto owner = std::make_shared<int>();
  const Schedule plain = timers().after(1h);
  const Schedule laden = plain.every(1h).at_most(1).guard(owner).jitter(1us);
  std::vector<TimerId> ids;
  for (std::uint8_t mark = 1; mark <= 20; ++mark) {
    for (const auto add : adds) ids.push_back(add(mark % 2 == 0 ? plain : laden, tally, mark));
  }
  EXPECT_EQ(tally.alive, 160);
  for (std::size_t i = 0; i < ids.size(); ++i) {
    EXPECT_TRUE(i < 80 ? timers().reset(ids[i], 0s)
                       : timers().cancel(ids[i]) == CancelResult::cancelled);
  }
  driver->run_all();
  EXPECT_EQ(tally.runs, 80);
  EXPECT_EQ(tally.alive, 0);
}

}  // namespace
}  // namespace belfry::test
