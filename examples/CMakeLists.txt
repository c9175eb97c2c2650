# belfry_example_from(<name> <source> [<library>...]) builds the source, and tests that it succeeds
# and prints what its closing "// Output:" comment says.
function(belfry_example_from name source)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE belfry::belfry ${ARGN})
  add_test(NAME example.${name}
           COMMAND "${PROJECT_SOURCE_DIR}/examples/check_output.sh" $<TARGET_FILE:${name}>
                   "${CMAKE_CURRENT_SOURCE_DIR}/${source}")
endfunction()

# belfry_example(<name> [<library>...]) does that for <name>.cpp.
function(belfry_example name)
  belfry_example_from(${name} ${name}.cpp ${ARGN})
endfunction()

include("${PROJECT_SOURCE_DIR}/test/adapters/asio.cmake")

add_subdirectory(idle_server)
add_subdirectory(manual)
add_subdirectory(rpc_server)
belfry_example(backoff)
belfry_example(debounce_throttle)
belfry_example(epoll_loop)
belfry_example(retry_coroutine)

# The rest is slow to compile, or mostly runs libraries that no sanitizer has instrumented.
if(BELFRY_SANITIZER)
  return()
endif()

if(GTest_FOUND)
  add_executable(election_timeout election_timeout/election_timeout_test.cpp)
  target_link_libraries(election_timeout PRIVATE belfry::belfry GTest::gtest_main)
  set_target_properties(election_timeout PROPERTIES RUNTIME_OUTPUT_DIRECTORY election_timeout)
  add_test(NAME example.election_timeout COMMAND election_timeout)
else()
  belfry_missing(election_timeout libgtest-dev)
endif()

if(TARGET with_asio)
  belfry_example(asio_pool with_asio)
else()
  belfry_missing(asio_pool libasio-dev)
endif()

if(TARGET with_boost_asio AND GTest_FOUND)
  add_executable(websocket_server_test websocket_server/server_test.cpp)
  target_compile_options(
    websocket_server_test
    PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:SHELL:-include belfry/boost_asio_everywhere.hpp>")
  target_link_libraries(websocket_server_test PRIVATE belfry::belfry with_boost_asio
                                                      GTest::gtest_main)
  add_test(NAME example.websocket_server COMMAND websocket_server_test)
else()
  belfry_missing(websocket_server libboost-dev libgtest-dev)
endif()

find_path(CCTZ_INCLUDE_DIR cctz/time_zone.h)
find_library(CCTZ_LIBRARY cctz)
if(CCTZ_INCLUDE_DIR AND CCTZ_LIBRARY)
  belfry_example(daily_job "${CCTZ_LIBRARY}")
  target_include_directories(daily_job SYSTEM PRIVATE "${CCTZ_INCLUDE_DIR}")
else()
  belfry_missing(daily_job libcctz-dev tzdata)
endif()

enable_language(C)
belfry_example_from(c_timers c_timers.c)
set_target_properties(c_timers PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(example_libuv QUIET IMPORTED_TARGET libuv)
  pkg_check_modules(example_libcurl QUIET IMPORTED_TARGET libcurl)
  pkg_check_modules(example_prometheus QUIET IMPORTED_TARGET prometheus-cpp-pull libcurl)
endif()

if(example_libuv_FOUND)
  belfry_example(libuv_loop PkgConfig::example_libuv)
else()
  belfry_missing(libuv_loop pkgconf libuv1-dev)
endif()

if(example_libcurl_FOUND)
  belfry_example_from(curl_multi curl_multi.c PkgConfig::example_libcurl)
  set_target_properties(curl_multi PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF LINKER_LANGUAGE CXX)
else()
  belfry_missing(curl_multi pkgconf libcurl4-openssl-dev)
endif()

if(example_prometheus_FOUND)
  belfry_example(prometheus_exporter PkgConfig::example_prometheus)
else()
  belfry_missing(prometheus_exporter pkgconf prometheus-cpp-dev libcurl4-openssl-dev)
endif()
