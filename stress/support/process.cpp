#include "support/process.hpp"

#include <filesystem>
#include <fstream>
#include <string>

#include "support/verdict.hpp"

namespace stress {
namespace {

std::size_t status_figure(const std::string& label) {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != label) {
  }
  std::size_t figure = 0;
  require(static_cast<bool>(status >> figure), "the check can read /proc/self/status");
  return figure;
}

}  // namespace

std::size_t resident_bytes() { return status_figure("VmRSS:") * 1024; }
std::size_t peak_resident_bytes() { return status_figure("VmHWM:") * 1024; }
std::size_t mapped_bytes() { return status_figure("VmSize:") * 1024; }
std::size_t running_threads() { return status_figure("Threads:"); }

std::size_t open_descriptors() {
  const std::filesystem::directory_iterator listing("/proc/self/fd");
  return static_cast<std::size_t>(std::distance(begin(listing), end(listing)) - 1);  // less its own
}

}  // namespace stress
