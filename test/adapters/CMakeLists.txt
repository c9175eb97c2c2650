# The C interface, and the adapters for standalone Asio and Boost.Asio.
include(asio.cmake)

belfry_test(c_interface unit belfry::belfry c_test.cpp)
belfry_test(c_timer unit belfry::belfry c_timer_test.cpp)
add_test(NAME process.c_header_is_cxx11
         COMMAND "${CMAKE_CXX_COMPILER}" -x c++ -std=c++11 -pedantic-errors -Wall -Wextra -Werror
                 -fsyntax-only "${PROJECT_SOURCE_DIR}/include/belfry/belfry.h")
set_tests_properties(process.c_header_is_cxx11 PROPERTIES LABELS process)

if(TARGET with_asio AND TARGET with_boost_asio)
  belfry_test(asio unit "belfry::belfry;with_asio;with_boost_asio" *asio_test.cpp ../core/calls.cpp)
  target_link_options(asio_test PRIVATE ${watched_calls})
  set_target_properties(asio_test PROPERTIES UNITY_BUILD OFF) # the two Asios clash in one unit
  if(NOT BELFRY_SANITIZER)
    add_test(NAME process.a_handler_with_no_executor_gives_one_readable_error
             COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
                     "-DINCLUDE=${PROJECT_SOURCE_DIR}/include"
                     "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/asio_misuse.cpp"
                     -P "${PROJECT_SOURCE_DIR}/test/compile/expect_errors.cmake")
    set_tests_properties(process.a_handler_with_no_executor_gives_one_readable_error
                         PROPERTIES LABELS process)
  endif()
else()
  belfry_missing(asio_test libasio-dev libboost-dev)
endif()
