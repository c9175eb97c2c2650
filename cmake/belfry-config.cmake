# What find_package(belfry) reads. It defines the target belfry::belfry.
include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/belfry-targets.cmake")
