#include <unistd.h>

#include <cstddef>
#include <string>
#include <vector>

#include "support/each_driver.hpp"
#include "support/memory.hpp"

namespace belfry::test {
namespace {

class HugePages : public OnEachDriver {
 protected:
  void SetUp() override {
    if (access("/sys/kernel/mm/transparent_hugepage", F_OK) != 0) {
      GTEST_SKIP() << "the kernel has no transparent huge pages";
    }
    ASSERT_EQ(advised_mappings(), Strings{});
  }

  void fill(bool huge_pages) {
    restart({.wake_early = true, .huge_pages = huge_pages});  // in the order of the fields
    for (int i = 0; i < repeats(150'000); ++i) timers().run_after(1h, forbidden);
    driver->run_for(0s);
  }
};
BELFRY_ON_EACH_DRIVER(HugePages);

TEST_P(HugePages, AreNotAskedForWhenTheOptionIsOff) {
  fill(false);
  EXPECT_EQ(advised_mappings(), Strings{});
}

TEST_P(HugePages, AreAskedForOnlyForBelfrysOwnMemoryAndNoLongerThanItLives) {
  // Once it has freed a large block, malloc serves the next ones from its heap.
  {
    const std::vector<char> large(std::size_t{24} << 20U);
  }
  fill(true);
  const Strings advised = advised_mappings();
  EXPECT_FALSE(advised.empty());
  for (const std::string& mapping : advised) {
    EXPECT_EQ(mapping.find_first_of("[/"), std::string::npos) << mapping;  // [heap], or a file
  }
  driver.reset();
  ASSERT_EQ(advised_mappings(), Strings{});
}

}  // namespace
}  // namespace belfry::test
