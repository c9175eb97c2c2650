#pragma once

#include <benchmark/benchmark.h>
#include <unistd.h>

#include <iostream>
#include <string>
#include <vector>

#include "probe.hpp"

namespace bench {

/// One line in place of Google Benchmark's rows: rewritten on a terminal, and dots elsewhere.
class Progress final : public benchmark::BenchmarkReporter {
 public:
  void begin_pass(const std::string& name) {
    ++passes_;
    if (terminal_) {
      std::cerr << clear_line << "Pass " << passes_ << ", " << seconds() << " s: " << name;
    } else if (passes_ % passes_a_dot == 1) {
      std::cerr << '.';
    }
  }

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& /*runs*/) override {}
  void Finalize() override {
    std::cerr << (terminal_ ? clear_line : " ") << passes_ << " passes in " << seconds() << " s\n";
  }

 private:
  static constexpr const char* clear_line = "\r\033[K";
  static constexpr int passes_a_dot = 8;

  [[nodiscard]] std::int64_t seconds() const { return (Clock::now() - start_) / 1s; }

  bool terminal_ = isatty(STDERR_FILENO) == 1;
  Clock::time_point start_ = Clock::now();
  int passes_ = 0;
};

}  // namespace bench
