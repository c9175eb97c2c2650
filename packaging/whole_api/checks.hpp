#pragma once

#include <belfry/belfry.hpp>
#include <source_location>

namespace whole_api {

using namespace std::chrono_literals;
using belfry::CancelResult;

/// Unless it holds, ends the program and says where.
void expect(bool holds, std::source_location where = std::source_location::current());

template <class Exception, class F>
bool throws(F call) {
  try {
    call();
  } catch (const Exception&) {
    return true;
  }
  return false;
}

void check_scheduling();
void check_ownership();
void check_observing();
void check_threads();

}  // namespace whole_api
