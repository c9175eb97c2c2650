#include <cstdio>
#include <cstdlib>

#include "checks.hpp"

void whole_api::expect(bool holds, std::source_location where) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: this does not hold\n", where.file_name(), where.line());
  std::abort();
}

int main() {
  whole_api::check_scheduling();
  whole_api::check_ownership();
  whole_api::check_observing();
  whole_api::check_threads();
  std::puts("the whole API works");
}
