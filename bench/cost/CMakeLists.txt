add_executable(belfry_cost workloads.cpp main.cpp)
target_link_libraries(belfry_cost PRIVATE belfry::belfry)
belfry_compile_together(belfry_cost)
