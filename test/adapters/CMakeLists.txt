# The C interface, and the adapters for standalone Asio and Boost.Asio.
include(asio.cmake)

belfry_test(c_interface unit belfry::belfry c_test.cpp)
belfry_test(c_timer unit belfry::belfry c_timer_test.cpp)
add_test(NAME process.c_header_is_cxx11
         COMMAND "${CMAKE_CXX_COMPILER}" -x c++ -std=c++11 -pedantic-errors -Wall -Wextra -Werror
                 -fsyntax-only "${PROJECT_SOURCE_DIR}/include/belfry/belfry.h")
set_tests_properties(process.c_header_is_cxx11 PROPERTIES LABELS process)

# expect_asio_errors(<test> <source> [<flag>])
function(expect_asio_errors name source)
  add_test(NAME process.${name}
           COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
                   "-DINCLUDE=${PROJECT_SOURCE_DIR}/include" "-DFLAG=${ARGN}"
                   "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/${source}"
                   -P "${PROJECT_SOURCE_DIR}/test/compile_errors/expect_errors.cmake")
  set_tests_properties(process.${name} PROPERTIES LABELS process)
endfunction()

if(TARGET with_asio AND TARGET with_boost_asio)
  belfry_test(asio unit "belfry::belfry;with_asio;with_boost_asio" *asio_test.cpp ../core/calls.cpp)
  target_link_options(asio_test PRIVATE ${watched_calls})
  set_target_properties(asio_test PROPERTIES UNITY_BUILD OFF) # the Asios clash in one unit
  if(NOT BELFRY_SANITIZER)
    belfry_test(asio_everywhere unit "belfry::belfry;with_asio" asio_everywhere_test.cpp)
    expect_asio_errors(misuse_of_asio_gives_one_readable_error asio_misuse.cpp)
    expect_asio_errors(an_old_asio_gives_one_readable_error asio_too_old.cpp)
    expect_asio_errors(asio_without_exceptions_gives_one_readable_error asio_no_exceptions.cpp
                       -fno-exceptions)
  endif()
else()
  belfry_missing(asio_test libasio-dev libboost-dev)
endif()
