#include "os/cpus.hpp"

#include <string>

#include "process/quota/machine.hpp"
#include "support/proc.hpp"
#include "support/testing.hpp"

namespace belfry::test {
namespace {

using detail::os::no_cpu_quota;

class Cgroup : public testing::Test {
 protected:
  void describe(const std::string& groups, const std::string& mounts) {
    root.write("/proc/self/cgroup", groups);
    root.write("/proc/self/mountinfo", "21 1 8:1 / / rw shared:1 - ext4 /dev/sda1 rw\n" + mounts);
  }
  void limit_version_one(const std::string& folder, const char* quota, const char* period) {
    root.write(folder + "/cpu.cfs_quota_us", quota);
    root.write(folder + "/cpu.cfs_period_us", period);
  }
  [[nodiscard]] unsigned quota() const { return detail::os::read_cpu_quota(root.path()); }

  const std::string unified = "30 21 0:26 / /cg rw,nosuid shared:4 master:2 - cgroup2 cgroup2 rw";
  FakeRoot root;
};

TEST_F(Cgroup, AQuotaIsRoundedUpToWholeCpus) {
  describe("0::/", unified);
  for (const auto& [text, cpus] : {std::pair{"1000 100000", 1U},
                                   {"100000 100000", 1U},
                                   {"100001 100000", 2U},
                                   {"150000 50000", 3U},
                                   {"17592186044415 1000", no_cpu_quota}}) {
    root.write("/cg/cpu.max", text);
    EXPECT_EQ(quota(), cpus) << text;
  }
}

TEST_F(Cgroup, WhatIsNoPositiveNumberSetsNoLimit) {
  describe("0::/", unified);
  for (const char* text : {"max 100000", "", "50000", "50000 0", "0 100000", "-1 100000", "x y",
                           "99999999999999999999999 100000"}) {
    root.write("/cg/cpu.max", text);
    EXPECT_EQ(quota(), no_cpu_quota) << text;
  }
}

TEST_F(Cgroup, MissingOrBrokenTablesSetNoLimit) {
  root.write("/cg/cpu.max", "50000 100000");
  EXPECT_EQ(quota(), no_cpu_quota);
  for (const char* groups : {"", "0", "0::", "0::name", ":::"}) {
    describe(groups, unified);
    EXPECT_EQ(quota(), no_cpu_quota) << groups;
  }
  for (const char* mounts : {"", " - ", " - cgroup2", "1 2 3 \\ \\04 - cgroup2 none rw"}) {
    describe("0::/", mounts);
    EXPECT_EQ(quota(), no_cpu_quota) << mounts;
  }
}

TEST_F(Cgroup, TheTightestOfAGroupAndItsAncestorsCounts) {
  describe("0::/pods/pod:1/app", unified);
  root.write("/cg/pods/other/cpu.max", "100000 100000");
  root.write("/cg/pods/pod:1/app/cpu.max", "500000 100000");
  EXPECT_EQ(quota(), 5U);
  root.write("/cg/pods/pod:1/cpu.max", "max 100000");
  root.write("/cg/pods/cpu.max", "300000 100000");
  root.write("/cg/cpu.max", "400000 100000");
  EXPECT_EQ(quota(), 3U);
}

TEST_F(Cgroup, VersionOneIsReadFromTheCpuControllerAlone) {
  describe("4:cpuset:/other\n3:cpuacct,cpu:/job\n0::/job",
           "31 21 0:27 / /set rw - cgroup cgroup rw,cpuset\n"
           "32 21 0:28 / /cpu,cpuacct rw - cgroup cgroup rw,cpuacct,cpu\n" +
               unified);
  limit_version_one("/set/job", "100000", "100000");
  limit_version_one("/cpu,cpuacct/other", "100000", "100000");
  limit_version_one("/cpu,cpuacct", "-1", "100000");
  EXPECT_EQ(quota(), no_cpu_quota);
  limit_version_one("/cpu,cpuacct/job", "125000", "50000");
  EXPECT_EQ(quota(), 3U);
}

TEST_F(Cgroup, AContainerMaySeeOnlyItsOwnPartOfTheTree) {
  const std::string mount = "32 21 0:28 /docker/abc /cpu ro - cgroup cgroup rw,cpu";
  limit_version_one("/cpu", "400000", "100000");
  limit_version_one("/cpu/inner", "200000", "100000");
  for (const auto& [group, cpus] : {std::pair{"/docker/abc", 4U},
                                    {"/docker/abc/inner", 2U},
                                    {"/docker/abcdef", no_cpu_quota},
                                    {"/docker", no_cpu_quota}}) {
    describe(std::string("3:cpu:") + group, mount);
    EXPECT_EQ(quota(), cpus) << group;
  }
}

TEST_F(Cgroup, AGroupOutsideTheNamespaceIsNotBoundByItsQuota) {
  describe("0::/../sibling", unified);
  root.write("/cg/cpu.max", "100000 100000");
  EXPECT_EQ(quota(), no_cpu_quota);
}

TEST_F(Cgroup, PathsMayHoldSpacesAndBackslashes) {
  describe("0::/a\\x2db.scope", R"(30 21 0:26 /a\134x2db.scope /my\040cg rw - cgroup2 none rw)");
  root.write("/my cg/cpu.max", "200000 100000");
  EXPECT_EQ(quota(), 2U);
}

TEST_F(Cgroup, AVeryLongLineHidesNoLaterOne) {
  describe("0::/", "22 1 0:9 / /o rw - overlay overlay lowerdir=" + std::string(9000, 'x') + "\n" +
                       unified);
  root.write("/cg/cpu.max", "200000 100000");
  const auto descriptors = open_descriptors();
  EXPECT_EQ(quota(), 2U);
  EXPECT_EQ(open_descriptors(), descriptors);
}

}  // namespace
}  // namespace belfry::test
