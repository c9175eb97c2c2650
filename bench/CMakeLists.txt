find_package(benchmark REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core libevent_pthreads)
pkg_check_modules(libuv REQUIRED IMPORTED_TARGET libuv)
find_library(libev ev REQUIRED)

add_executable(
  belfry_bench
  server/server.cpp
  throughput.cpp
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
belfry_compile_together(belfry_bench)
set_source_files_properties(loop/loop.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Asio 1.22 does not see that clang has standard coroutines.
target_compile_definitions(belfry_bench PRIVATE ASIO_HAS_CO_AWAIT ASIO_HAS_STD_COROUTINE)
