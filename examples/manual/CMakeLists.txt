# Runs each snippet of the README and the manual as the test manual.<name>, where a line
# "<!-- test: name -->" above the snippet gives the name.
#
# - A snippet with a main() is a program, and must print output/<name>.txt. Its name may be left out,
#   and is then the page's.
# - Any other goes into namespace <name> of <page>.inc. It may use application.hpp, and
#   <page>_test.cpp checks it in the suite <name>.
#
# A snippet with no output file or no suite fails its test, and a function that no test calls is a
# compiler warning.
include(snippets.cmake)

# Boost.Fiber switches stacks behind ThreadSanitizer's back.
if(BELFRY_SANITIZER MATCHES thread)
  return()
endif()

find_library(CCTZ_LIBRARY cctz)
find_package(Boost QUIET COMPONENTS context fiber)
if(NOT (GTest_FOUND AND TARGET with_asio AND CCTZ_LIBRARY AND Boost_FOUND))
  belfry_missing(manual libgtest-dev libasio-dev libcctz-dev libboost-fiber-dev)
  return()
endif()

# The C snippet must have the same sanitizer as the library.
if(NOT CMAKE_C_COMPILER AND CMAKE_CXX_COMPILER MATCHES "(.*clang)\\+\\+([^/]*)$")
  set(CMAKE_C_COMPILER "${CMAKE_MATCH_1}${CMAKE_MATCH_2}" CACHE FILEPATH "The C compiler")
endif()
enable_language(C)

function(add_program name language code)
  if(NOT language STREQUAL "c")
    set(language cpp)
  endif()
  write_source(${name}.${language} "${code}")
  add_executable(manual_${name} "${CMAKE_CURRENT_BINARY_DIR}/${name}.${language}")
  target_link_libraries(manual_${name} PRIVATE belfry::belfry)
  # Generated source is not for the linter.
  set_target_properties(manual_${name} PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF
                                                  EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME manual.${name}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check_program.sh" $<TARGET_FILE:manual_${name}>
                   "${CMAKE_CURRENT_SOURCE_DIR}/output/${name}.txt")
endfunction()

function(add_suite name)
  add_test(NAME manual.${name} COMMAND manual_test --gtest_filter=${name}.*)
  set_tests_properties(manual.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "Running 0 tests")
endfunction()

function(add_page path)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  cmake_path(GET path STEM page)
  file(READ "${path}" text)
  set(line 1)
  set(declarations "")
  take_snippet()
  while(NOT code STREQUAL "")
    set(code "#line ${line} \"${path}\"\n${code}")
    if(code MATCHES "int main\\(")
      if(NOT name)
        set(name ${page})
      endif()
      add_program(${name} ${language} "${code}")
    else()
      if(NOT name)
        set(name unnamed_in_${page}_line_${line})
      endif()
      string(APPEND declarations "namespace ${name} {\n${code}}\n")
      add_suite(${name})
    endif()
    take_snippet()
  endwhile()
  write_source(${page}.inc "// NOLINTBEGIN: written for readers\n${declarations}// NOLINTEND\n")
endfunction()

file(GLOB guide CONFIGURE_DEPENDS "${PROJECT_SOURCE_DIR}/docs/guide/*.md")
set(pages README.md docs/guide.md docs/installing.md docs/migrating.md docs/reference.md)
list(TRANSFORM pages PREPEND "${PROJECT_SOURCE_DIR}/")
foreach(path IN LISTS pages guide)
  add_page("${path}")
endforeach()

file(GLOB tests CONFIGURE_DEPENDS *_test.cpp)
add_executable(manual_test ${tests})
belfry_compile_together(manual_test)
target_include_directories(manual_test PRIVATE "${CMAKE_CURRENT_BINARY_DIR}")
target_link_libraries(manual_test PRIVATE belfry::belfry GTest::gtest_main with_asio
                                          Boost::context Boost::fiber "${CCTZ_LIBRARY}")
# Clang 14 cannot assemble Asio's coroutines with this one check of UndefinedBehaviorSanitizer.
if(BELFRY_SANITIZER AND CMAKE_CXX_COMPILER_ID STREQUAL "Clang"
   AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 15)
  target_compile_options(manual_test PRIVATE -fno-sanitize=function)
endif()
