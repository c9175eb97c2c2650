# The targets with_asio and with_boost_asio, for the tests and the examples, if the headers are there.
include_guard(GLOBAL)

# belfry_asio_target(<target> <include directory> <macro prefix>)
function(belfry_asio_target name directory prefix)
  if(NOT directory)
    return()
  endif()
  add_library(${name} INTERFACE)
  target_include_directories(${name} SYSTEM INTERFACE "${directory}")
  # Optimising Asio, and describing it to a debugger, would take longer than all its tests do.
  target_compile_options(${name} INTERFACE -O0 -g0)
  # g++ warns that ThreadSanitizer ignores Asio's own fences. That can add a report, never hide one.
  target_compile_options(${name} INTERFACE $<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  # clang 14 cannot assemble a coroutine under this one check of UndefinedBehaviorSanitizer's.
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 15)
    target_compile_options(${name} INTERFACE -fno-sanitize=function)
  endif()
  # Debian 12's Asio does not see that clang has coroutines unless the library is libc++.
  target_compile_definitions(${name} INTERFACE $<$<CXX_COMPILER_ID:Clang>:${prefix}_HAS_CO_AWAIT>)
endfunction()

find_path(ASIO_INCLUDE_DIR asio.hpp)
find_path(BOOST_ASIO_INCLUDE_DIR boost/asio.hpp)
belfry_asio_target(with_asio "${ASIO_INCLUDE_DIR}" ASIO)
belfry_asio_target(with_boost_asio "${BOOST_ASIO_INCLUDE_DIR}" BOOST_ASIO)
