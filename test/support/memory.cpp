#include "support/memory.hpp"

#include <malloc.h>

#include <fstream>
#include <stdexcept>
#include <string>

namespace belfry::test {

std::int64_t resident_bytes() {
  std::ifstream totals("/proc/self/smaps_rollup");
  for (std::string word; totals >> word;) {
    std::int64_t kilobytes = 0;
    if (word == "Anonymous:" && totals >> kilobytes) return kilobytes * 1024;
  }
  throw std::runtime_error("/proc/self/smaps_rollup does not give the anonymous memory");
}

std::int64_t resident_baseline() {
  malloc_trim(0);
  return resident_bytes();
}

std::vector<std::string> advised_mappings() {
  std::vector<std::string> advised;
  std::ifstream mappings("/proc/self/smaps");
  std::string heading;
  for (std::string line; std::getline(mappings, line);) {
    if (line.find('-') < line.find(' ')) heading = line;
    if (line.starts_with("VmFlags:") && line.find(" hg") != std::string::npos) {
      advised.push_back(heading);
    }
  }
  return advised;
}

}  // namespace belfry::test
