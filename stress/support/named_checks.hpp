#pragma once

#include <initializer_list>
#include <string_view>

namespace stress {

struct NamedCheck {
  std::string_view name;
  void (*run)();
};

/// The `main` of a program of checks: runs the one that the argument names. Each has a process to
/// itself, as it may change limits or signal handlers, or measure the process.
int run_named_check(int argc, char** argv, std::initializer_list<NamedCheck> checks);

}  // namespace stress
