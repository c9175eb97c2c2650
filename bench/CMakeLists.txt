find_package(benchmark REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core libevent_pthreads)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)
find_library(libev ev REQUIRED)

add_subdirectory(cost)

add_executable(
  belfry_bench
  server/server.cpp
  asio_timers/expiries.cpp
  asio_timers/rearm.cpp
  asio_timers/time_limits.cpp
  floors.cpp
  throughput.cpp
  chains.cpp
  heartbeats.cpp
  pause.cpp
  lateness.cpp
  capacity.cpp
  leftovers.cpp
  loop/loop.cpp
  harness.cpp
  main.cpp)
target_include_directories(belfry_bench PRIVATE .)
target_link_libraries(belfry_bench PRIVATE belfry::belfry benchmark::benchmark PkgConfig::libevent
                                           PkgConfig::libuv)
# libev exports its own event_add and the like, so libevent must come before it. CMake would put
# the files of an imported target last, so they are named here.
target_link_libraries(belfry_bench PRIVATE ${libevent_LINK_LIBRARIES} ${libev})
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  target_compile_options(belfry_bench PRIVATE -mcx16) # for the 16-byte swap in floors.cpp
endif()
belfry_compile_together(belfry_bench)
set_source_files_properties(loop/loop.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Asio 1.22 does not see that clang has standard coroutines.
target_compile_definitions(belfry_bench PRIVATE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)

# Debian's Asio has no cancel_after of its own, so that comparison uses the Asio that `./dev bench`
# installs, if it is there. Other names keep the two versions apart.
set(newest_asio "${PROJECT_SOURCE_DIR}/build/newest-asio/include")
if(EXISTS "${newest_asio}/asio.hpp")
  set_source_files_properties(
    asio_timers/time_limits.cpp
    PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
               COMPILE_OPTIONS "-isystem;${newest_asio}"
               COMPILE_DEFINITIONS "asio=newest_asio")
endif()
