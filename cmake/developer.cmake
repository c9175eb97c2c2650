# What only Belfry's own developers get: warnings, sanitizers, tests, examples and benchmarks.
option(BUILD_TESTING "Build the tests, the stress checks and the examples" ON)
option(BELFRY_BENCHMARKS "Build the benchmarks" OFF)
option(BELFRY_UNITY "Compile each of Belfry's targets as one translation unit" OFF)
option(BELFRY_WERROR "Treat warnings as errors" OFF)
set(BELFRY_SANITIZER "" CACHE STRING "The value of -fsanitize=, such as thread")
set(BELFRY_TEST_FOLDERS test stress examples CACHE STRING "The folders that BUILD_TESTING builds")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()
if(NOT CMAKE_CXX_STANDARD MATCHES "^2")
  set(CMAKE_CXX_STANDARD 20)
endif()
set(CMAKE_CXX_EXTENSIONS OFF)

# Before the flags below, which are not for other people's source.
if(BUILD_TESTING)
  enable_testing()
  include(cmake/test_dependencies.cmake)
endif()

set(flags -Wall -Wextra -Wpedantic -Wshadow -Wconversion $<$<CXX_COMPILER_ID:Clang>:-Wcomma>
          $<$<BOOL:${BELFRY_WERROR}>:-Werror>)
if(BELFRY_SANITIZER)
  list(APPEND flags -fsanitize=${BELFRY_SANITIZER} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${BELFRY_SANITIZER})
  target_link_options(belfry PRIVATE -fsanitize=${BELFRY_SANITIZER})
endif()
add_compile_options(${flags})
target_compile_options(belfry PRIVATE ${flags})

# belfry_compile_together(<target>...) obeys BELFRY_UNITY. The standard headers take the compiler and
# clang-tidy longer than most of Belfry's files do.
function(belfry_compile_together)
  if(BELFRY_UNITY)
    set_target_properties(
      ${ARGN}
      PROPERTIES UNITY_BUILD ON
                 UNITY_BUILD_BATCH_SIZE 0
                 UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
  endif()
endfunction()
belfry_compile_together(belfry)

if(NOT BUILD_TESTING AND NOT BELFRY_BENCHMARKS)
  return()
endif()

# For checks that include the headers of core/.
add_library(belfry_internals INTERFACE)
target_include_directories(belfry_internals INTERFACE "${PROJECT_SOURCE_DIR}/core")
target_include_directories(belfry_internals SYSTEM INTERFACE ${belfry_queue_includes})
target_compile_options(belfry_internals INTERFACE ${belfry_cpu_flags})

if(BUILD_TESTING)
  foreach(folder IN LISTS BELFRY_TEST_FOLDERS)
    if(GTest_FOUND OR folder STREQUAL "examples")
      add_subdirectory(${folder})
    else()
      belfry_missing(${folder} libgtest-dev libgmock-dev)
    endif()
  endforeach()
endif()
if(BELFRY_BENCHMARKS)
  add_subdirectory(bench)
endif()
