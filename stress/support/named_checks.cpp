#include "support/named_checks.hpp"

#include <cstdio>

namespace stress {

int run_named_check(int argc, char** argv, std::initializer_list<NamedCheck> checks) {
  for (const NamedCheck& check : checks) {
    if (argc != 2 || check.name != argv[1]) continue;
    check.run();
    return 0;
  }
  std::fprintf(stderr, "usage: %s CHECK, which is one of\n", argv[0]);
  for (const NamedCheck& check : checks) {
    std::fprintf(stderr, "  %.*s\n", static_cast<int>(check.name.size()), check.name.data());
  }
  return 2;
}

}  // namespace stress
