#include <gtest/gtest.h>
#include <unistd.h>

#include <memory>

#include "support/waiting.hpp"

namespace {

/// Tests wait without time limits. If one hangs, SIGALRM ends the program just after its name.
class HangGuard : public testing::EmptyTestEventListener {
  void OnTestStart(const testing::TestInfo& /*test*/) override { belfry::test::arm_hang_guard(); }
  void OnTestEnd(const testing::TestInfo& /*test*/) override { alarm(0); }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(std::make_unique<HangGuard>().release());
  return RUN_ALL_TESTS();
}
