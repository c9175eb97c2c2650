// Belfry's own lines on stderr. Each test has a process to itself, for the limit on their rate is
// the process's.

#include "os/stderr.hpp"

#include <pthread.h>

#include <csignal>
#include <cstdio>
#include <sstream>
#include <string>
#include <string_view>

#include "process/child.hpp"
#include "process/messages/sink.hpp"
#include "support/captures.hpp"

namespace belfry::test {
namespace {

using detail::os::print_vital_line;

constexpr const char* error_line = "belfry: uncaught exception: broken\n";
constexpr const char* last_line = "belfry: last: line\n";
constexpr std::string_view count_prefix = "belfry: lines left out: ";

std::string count_line(int count) {
  return std::string(count_prefix) + std::to_string(count) + "\n";
}
void print_last_line() { print_vital_line("last", {}, "line"); }
void post_a_failure(Scheduler& timers) {
  timers.post([] { throw std::runtime_error("broken"); });
}

/// Has so many callbacks throw on this thread.
void fail_here(TimerLoop& loop, int count) {
  for (int i = 0; i < count; ++i) post_a_failure(loop);
  while (loop.size() > 0) loop.run_due();
}

void fail_here(int count) {
  TimerLoop loop;
  fail_here(loop, count);
}

/// Has so many callbacks throw on four workers, and returns once a later timer has run.
void fail_on_workers(int count) {
  TimerService timers({.workers = 4});
  for (int i = 0; i < count; ++i) post_a_failure(timers);
  await_a_run(timers);
  timers.stop(Stop::run_due);
  EXPECT_EQ(timers.stats().errors, static_cast<std::uint64_t>(count));
}

void await_writer_threads() {
  eventually([] { return threads_named("belfry-stderr").empty(); });
}

struct Tally {
  /// Every line must be whole, and be an error, a count or the last line.
  explicit Tally(const std::string& text) {
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
      if (line.starts_with(count_prefix)) {
        left_out += std::stoi(line.substr(count_prefix.size()));
      } else if (line + "\n" != last_line) {
        EXPECT_EQ(line + "\n", error_line);
        ++printed;
      }
    }
  }

  int printed = 0;
  int left_out = 0;
};

void in_a_child(const std::function<void()>& body) { EXPECT_TRUE(succeeds_in_a_child(body)); }

class AnyStderr : public testing::TestWithParam<Kind> {
 protected:
  Sink sink{GetParam()};
};
INSTANTIATE_TEST_SUITE_P(On, AnyStderr,
                         testing::Values(Kind::pipe, Kind::stream_socket, Kind::packet_socket,
                                         Kind::terminal, Kind::terminal_master, Kind::file),
                         name_of_kind);

class StderrWithAReader : public AnyStderr {};
INSTANTIATE_TEST_SUITE_P(On, StderrWithAReader,
                         testing::Values(Kind::pipe, Kind::stream_socket, Kind::packet_socket,
                                         Kind::terminal),
                         name_of_kind);

TEST_P(AnyStderr, GetsTheLineAndKeepsItsFlagsAndNoDescriptorIsLeft) {
  in_a_child([&] {
    sink.become_stderr();
    const int flags = fcntl(STDERR_FILENO, F_GETFL);
    const auto descriptors = open_descriptors();
    detail::os::print_line("context", std::string_view("name and more").substr(0, 4), "detail");
    EXPECT_EQ(sink.take_through("\n"), "belfry: context: detail (timer name)\n");
    EXPECT_EQ(fcntl(STDERR_FILENO, F_GETFL), flags);
    EXPECT_EQ(open_descriptors(), descriptors);
  });
}

TEST_P(AnyStderr, GetsAVitalLineThoughNoDescriptorIsFreeAndTheProcessEndsAtOnce) {
  in_a_child([&] {
    sink.become_stderr();
    use_up_descriptors();
    print_last_line();
  });
  EXPECT_EQ(sink.take_through("\n"), last_line);
}

TEST_P(AnyStderr, GetsTheLineOfAThreadThatIsCancelledWhichGoesOn) {
  in_a_child([&] {
    sink.become_stderr();
    bool went_on = false;
    on_threads(1, [&](int /*thread*/) {
      pthread_cancel(pthread_self());
      print_last_line();
      pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, nullptr);
      went_on = true;
    });
    EXPECT_TRUE(went_on);
    EXPECT_EQ(sink.take_through("\n"), last_line);
  });
}

TEST_P(AnyStderr, AFloodFromSeveralThreadsGivesAFewWholeLinesASecondAndCountsTheRest) {
  in_a_child([&] {
    sink.become_stderr();
    const TimePoint start = Clock::now();
    fail_on_workers(5000);
    const auto allowed = 10 + (Clock::now() - start) / 500ms;
    await_writer_threads();
    print_last_line();
    const Tally tally(sink.take_through(last_line));
    EXPECT_GT(tally.printed, 0);
    EXPECT_LE(tally.printed, allowed);
    EXPECT_EQ(tally.printed + tally.left_out, 5000);
  });
}

TEST_P(StderrWithAReader, WhenFullHoldsUpNoTimerAndLaterSaysHowManyLinesWereLeftOut) {
  in_a_child([&] {
    sink.become_stderr();
    sink.fill();
    fail_on_workers(2000);
    print_last_line();
    EXPECT_EQ(sink.take().find_first_not_of('.'), std::string::npos);
    print_last_line();
    EXPECT_EQ(sink.take_through(last_line), count_line(2001) + last_line);
  });
}

TEST_P(StderrWithAReader, WhenFullHoldsUpNoTimerThoughNoDescriptorIsFree) {
  in_a_child([&] {
    sink.become_stderr();
    sink.fill();
    use_up_descriptors();
    for (int i = 0; i < 3; ++i) detail::os::print_line("context", {}, "detail");
    EXPECT_EQ(sink.take().find_first_not_of('.'), std::string::npos);
    print_last_line();
    EXPECT_EQ(sink.take_through(last_line), count_line(3) + last_line);
  });
}

TEST_P(StderrWithAReader, WithTheReaderGoneRaisesNoSignal) {
  sink.close_reader();
  in_a_child([&] {
    sink.become_stderr();
    std::signal(SIGPIPE, SIG_DFL);
    fail_here(1);
    print_last_line();
  });
}

TEST(Stderr, AThreadThatHoldsTheLockOfStdioHoldsUpNoTimer) {
  in_a_child([] {
    const Sink sink(Kind::file);
    sink.become_stderr();
    flockfile(stderr);
    fail_on_workers(1);
    funlockfile(stderr);
    EXPECT_EQ(sink.take(), error_line);
  });
}

TEST(Stderr, ALongLineIsWholeIfItFitsAndHoldsNobodyUpIfItDoesNot) {
  in_a_child([] {
    const Sink sink(Kind::pipe);
    sink.become_stderr();
    const auto capacity = static_cast<std::size_t>(fcntl(sink.writer(), F_GETPIPE_SZ));
    const std::string half(capacity / 2, 'x');
    detail::os::print_line("long", {}, half.c_str());
    EXPECT_EQ(sink.take(), "belfry: long: " + half + "\n");
    detail::os::print_line("long", half, half.c_str());
    EXPECT_EQ(sink.take().size(), capacity);
    print_last_line();
    EXPECT_EQ(sink.take(), count_line(1) + last_line);
  });
}

TEST(Stderr, ExitWaitsForALineThatAThreadHasYetToWrite) {
  const Sink sink(Kind::terminal_master);
  const pid_t child = fork_child();
  if (child == 0) {
    pin_to_one_cpu();
    sink.become_stderr();
    detail::os::print_line("last", {}, "line");
    exit_child();
  }
  EXPECT_TRUE(succeeds(child));
  EXPECT_EQ(sink.take_through("\n"), last_line);
}

// The terminal has room for the start of the line, so its thread is started, and then gets stuck.
TEST(Stderr, AThreadThatIsStuckWithALineHoldsUpNeitherItsCallerNorTheExit) {
  const Sink sink(Kind::terminal_master);
  const pid_t child = fork_child();
  if (child == 0) {
    sink.become_stderr();
    const std::string too_long(std::size_t{1} << 20U, 'x');
    detail::os::print_line("long", {}, too_long.c_str());
    EXPECT_TRUE(is_readable(sink.reader(), -1));
    print_last_line();
    EXPECT_EQ(threads_named("belfry-stderr").size(), 1U);
    exit_child();
  }
  EXPECT_TRUE(succeeds(child));
}

TEST(AFlood, GoesOnGivingLinesEachWithTheCountBeforeIt) {
  in_a_child([] {
    const Sink sink(Kind::file);
    sink.become_stderr();
    TimerLoop loop;
    int errors = 0;
    std::string text;
    for (; text.find(count_prefix) == std::string::npos; text += sink.take()) {
      fail_here(loop, 1);
      ++errors;
    }
    const Tally tally(text);
    EXPECT_GT(tally.printed, 10);
    EXPECT_EQ(tally.printed + tally.left_out, errors);
    EXPECT_TRUE(text.ends_with(count_line(tally.left_out) + error_line)) << text;
  });
}

TEST(AFlood, DoesNotKeepOutTheLineBeforeAnAbort) {
  const auto flood_and_leave = [] {
    const rlimit no_core_file{0, 0};
    setrlimit(RLIMIT_CORE, &no_core_file);
    fail_here(1000);
    TimerLoop loop;
    loop.post([] { pthread_exit(nullptr); });
    loop.run_due();
  };
  EXPECT_DEATH(on_threads(1, [&](int /*thread*/) { flood_and_leave(); }), "cannot go on");
}

TEST(AFlood, IsCountedAtExit) {
  const Sink sink(Kind::file);
  const pid_t child = fork_child();
  if (child == 0) {
    sink.become_stderr();
    fail_here(1000);
    exit_child();
  }
  EXPECT_TRUE(succeeds(child));
  const Tally tally(sink.take());
  EXPECT_GT(tally.left_out, 0);
  EXPECT_EQ(tally.printed + tally.left_out, 1000);
}

TEST(AFlood, IsNotHeldAgainstAForkedChild) {
  in_a_child([] {
    const Sink sink(Kind::file);
    sink.become_stderr();
    fail_here(1000);
    EXPECT_NE(sink.take(), "");
    in_a_child([] { fail_here(2); });
    EXPECT_EQ(sink.take(), std::string(error_line) + error_line);
  });
}

}  // namespace
}  // namespace belfry::test
