# belfry_example(<name> [<library>...]) builds <name>.cpp, and tests that it succeeds and prints
# what its closing "// Output:" comment says.
function(belfry_example name)
  add_executable(${name} ${name}.cpp)
  target_link_libraries(${name} PRIVATE belfry::belfry ${ARGN})
  add_test(NAME example.${name}
           COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check_output.sh" $<TARGET_FILE:${name}>
                   "${CMAKE_CURRENT_SOURCE_DIR}/${name}.cpp")
endfunction()

add_subdirectory(idle_server)
belfry_example(backoff)
belfry_example(daily_job)
belfry_example(debounce_throttle)
belfry_example(epoll_loop)
belfry_example(retry_coroutine)

# The rest is slow to compile, or mostly runs libraries that no sanitizer has instrumented.
if(BELFRY_SANITIZER)
  return()
endif()

add_subdirectory(manual)

if(GTest_FOUND)
  add_executable(election_timeout election_timeout/election_timeout_test.cpp)
  target_link_libraries(election_timeout PRIVATE belfry::belfry GTest::gtest_main)
  set_target_properties(election_timeout PROPERTIES RUNTIME_OUTPUT_DIRECTORY election_timeout)
  add_test(NAME example.election_timeout COMMAND election_timeout)
else()
  belfry_missing(election_timeout libgtest-dev)
endif()

find_path(ASIO_INCLUDE_DIR asio.hpp)
if(ASIO_INCLUDE_DIR)
  belfry_example(asio_pool)
  target_include_directories(asio_pool SYSTEM PRIVATE "${ASIO_INCLUDE_DIR}")
else()
  belfry_missing(asio_pool libasio-dev)
endif()

find_package(PkgConfig QUIET)
if(PkgConfig_FOUND)
  pkg_check_modules(example_libuv QUIET IMPORTED_TARGET libuv)
  pkg_check_modules(example_prometheus QUIET IMPORTED_TARGET prometheus-cpp-pull libcurl)
endif()

if(example_libuv_FOUND)
  belfry_example(libuv_loop PkgConfig::example_libuv)
else()
  belfry_missing(libuv_loop pkgconf libuv1-dev)
endif()

if(example_prometheus_FOUND)
  belfry_example(prometheus_exporter PkgConfig::example_prometheus)
else()
  belfry_missing(prometheus_exporter pkgconf prometheus-cpp-dev libcurl4-openssl-dev)
endif()
