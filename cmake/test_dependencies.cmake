# What the tests need beyond the library. A missing package does not stop the configuration, so
# that the demo builds without it. It becomes a failing test, so that nothing is skipped unseen.

# belfry_missing(<what> <Debian package>...) stands in for tests that cannot be built.
function(belfry_missing what)
  list(JOIN ARGN " " packages)
  set(advice "Not building ${what}: install ${packages} and configure again")
  message(STATUS "${advice}")
  add_test(NAME missing.${what} COMMAND "${CMAKE_COMMAND}" -E echo "${advice}")
  set_tests_properties(missing.${what} PROPERTIES WILL_FAIL ON)
endfunction()

# Debian's GoogleTest libraries are the host's, so a cross build compiles the packaged source.
set(BELFRY_GOOGLETEST_SOURCE /usr/src/googletest CACHE PATH "GoogleTest's source, for cross builds")
if(CMAKE_CROSSCOMPILING AND EXISTS "${BELFRY_GOOGLETEST_SOURCE}")
  include(FetchContent)
  set(INSTALL_GTEST OFF CACHE BOOL "Install GoogleTest with Belfry")
  FetchContent_Declare(GTest SOURCE_DIR "${BELFRY_GOOGLETEST_SOURCE}" SYSTEM OVERRIDE_FIND_PACKAGE)
endif()
find_package(GTest QUIET)
