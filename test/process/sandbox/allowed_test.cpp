// Belfry makes no system call but those that it lists.

#include <linux/membarrier.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <fstream>
#include <memory>
#include <set>
#include <sstream>
#include <string>

#include "process/child.hpp"
#include "process/sandbox/filter.hpp"
#include "process/sandbox/listed_calls.hpp"
#include "process/sandbox/workload.hpp"
#include "whole_api/checks.hpp"

void whole_api::expect(bool holds, std::source_location where) {
  EXPECT_TRUE(holds) << where.file_name() << ':' << where.line();
}

namespace belfry::test {
namespace {

using Names = std::set<std::string>;

Names listed_names() {
  Names names;
  for (const ListedCall& call : listed_calls()) names.insert(call.names.begin(), call.names.end());
  return names;
}

void name_the_call_and_leave(int /*signal*/, siginfo_t* info, void* /*context*/) {
  std::printf("system call %d is not listed\n", info->si_syscall);
  std::fflush(stdout);
  _exit(1);
}

void allow_only_the_listed_calls() {
  struct sigaction action = {};
  action.sa_sigaction = name_the_call_and_leave;
  action.sa_flags = SA_SIGINFO;
  ASSERT_EQ(sigaction(SIGSYS, &action, nullptr), 0);
  Filter filter;
  for (const ListedCall& call : listed_calls()) {
    for (const long number : call.numbers) filter.on(number, Answer::allow);
  }
  for (const long the_tests_own : {SYS_pselect6, SYS_exit_group})
    filter.on(the_tests_own, Answer::allow);
  filter.install(Answer::signal);
}

TEST(ListedCalls, AreEnoughForTheWholeApi) {
  EXPECT_TRUE(succeeds_in_a_child([] {
    allow_only_the_listed_calls();
    whole_api::check_scheduling();
    whole_api::check_ownership();
    whole_api::check_observing();
    whole_api::check_threads();
    exit_child();
  }));
}

TEST(ListedCalls, AreEnoughForTheRareCasesWithEachKindOfStderr) {
  for (const Kind kind : {Kind::pipe, Kind::stream_socket, Kind::terminal, Kind::file}) {
    const Sink errors(kind);
    EXPECT_TRUE(succeeds_in_an_odd_child(errors, [&] {
      allow_only_the_listed_calls();
      use_every_system_call(errors);
    }));
    EXPECT_TRUE(errors.take().ends_with(uncaught_error));
  }
}

// They are what is in code type in the first column of the table under this heading.
TEST(ListedCalls, AreThoseInTheManual) {
  std::ifstream manual(INSTALLING_MD);
  std::string line;
  while (std::getline(manual, line) && line != "## In a sandbox") {
  }
  Names names;
  while (std::getline(manual, line) && !line.starts_with("## ")) {
    if (!line.starts_with("| `")) continue;
    std::istringstream cell(line.substr(0, line.find('|', 1)));
    for (std::string name; std::getline(cell, name, '`') && std::getline(cell, name, '`');)
      names.insert(name);
  }
  EXPECT_EQ(names, listed_names());
}

/// Adds the calls of one of systemd's sets, and of the sets in it. The first line is its own name.
void add_systemd_set(const std::string& set, Names& names) {
  const std::string command = "systemd-analyze syscall-filter " + set + " 2>/dev/null";
  // NOLINTNEXTLINE(bugprone-command-processor): the command is the test's own
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> output(popen(command.c_str(), "r"), pclose);
  std::array<char, 256> line{};
  while (output && std::fgets(line.data(), line.size(), output.get()) != nullptr) {
    std::string name;
    std::istringstream(line.data()) >> name;
    if (name.starts_with('@') && name != set) add_systemd_set(name, names);
    names.insert(name);
  }
}

TEST(ListedCalls, AreAllOpenToASystemdService) {
  Names allowed;
  add_systemd_set("@system-service", allowed);
  if (allowed.empty()) GTEST_SKIP() << "there is no systemd-analyze to ask";
  for (const std::string& name : listed_names()) EXPECT_TRUE(allowed.contains(name)) << name;
}

// To register takes the kernel some 10 ms in a process with threads, and a nap in place of the
// fence takes one.
TEST(Membarrier, IsReadyBeforeAnyCallNeedsIt) {
  const long commands = syscall(SYS_membarrier, MEMBARRIER_CMD_QUERY, 0, 0);
  if (commands < 0 || (commands & MEMBARRIER_CMD_PRIVATE_EXPEDITED) == 0) {
    GTEST_SKIP() << "this kernel has no membarrier";
  }
  EXPECT_TRUE(succeeds_in_a_child([] {
    Filter()
        .on(SYS_membarrier, 0, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, Answer::kill)
        .on(SYS_clock_nanosleep, Answer::kill)
        .on(SYS_nanosleep, Answer::kill)
        .install();
    need_each_fence_of_all_threads();
  }));
}

}  // namespace
}  // namespace belfry::test
