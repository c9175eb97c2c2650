// Runs the workload that its argument names, and prints how many operations were counted. With no
// argument it lists the names.

#include <algorithm>
#include <iostream>
#include <string_view>

#include "workloads.hpp"

int main(int argc, char** argv) {
  const auto all = cost::workloads();
  if (argc < 2) {
    for (const cost::Workload& workload : all) std::cout << workload.name << '\n';
    return 0;
  }
  const auto chosen = std::ranges::find(all, std::string_view(argv[1]), &cost::Workload::name);
  if (chosen == all.end()) {
    std::cerr << "There is no workload called " << argv[1] << '\n';
    return 2;
  }
  std::cout << chosen->run() << '\n';
}
