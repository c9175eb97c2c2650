find_package(benchmark REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_core libevent_pthreads)

add_executable(belfry_bench main.cpp throughput.cpp lateness.cpp capacity.cpp)
target_include_directories(belfry_bench PRIVATE .)
target_link_libraries(belfry_bench PRIVATE belfry::belfry benchmark::benchmark PkgConfig::libevent)
belfry_compile_together(belfry_bench)
