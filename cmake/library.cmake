# The 16-byte compare-and-swap and the prefetch for writing, which all but the very first x86-64
# processors take.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64|amd64)$")
  set(belfry_cpu_flags -mcx16 -mprfchw)
endif()

# belfry_add_library(<name> [STATIC]) builds core/ as a library. The checks in stress/ call it
# again, to build the same source over their own seam (core/os/seam.hpp).
function(belfry_add_library name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS "${belfry_SOURCE_DIR}/core/*.cpp")
  add_library(${name} ${ARGN} ${sources})
  target_compile_features(${name} PUBLIC cxx_std_20)
  target_include_directories(
    ${name}
    PUBLIC "$<BUILD_INTERFACE:${belfry_SOURCE_DIR}/include>"
    PRIVATE "${belfry_SOURCE_DIR}/core")
  target_include_directories(${name} SYSTEM PRIVATE ${belfry_queue_includes})
  target_link_libraries(${name} PUBLIC Threads::Threads)
  # g++ pairs up word-sized copies into vector loads, which then stall on the stores before them.
  target_compile_options(${name} PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fno-tree-slp-vectorize>)
  target_compile_options(${name} PRIVATE ${belfry_cpu_flags})
  # The library reports errors and guards callbacks with exceptions, whatever a parent project does.
  target_compile_options(${name} PRIVATE -fexceptions)
  set_target_properties(
    ${name}
    PROPERTIES CXX_VISIBILITY_PRESET hidden
               VISIBILITY_INLINES_HIDDEN ON
               POSITION_INDEPENDENT_CODE ON)
endfunction()
