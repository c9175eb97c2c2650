# The model check: docs/model-checking.md.

find_path(BELFRY_RELACY_DIR relacy/context.hpp DOC "The folder that holds relacy/")
if(NOT BELFRY_RELACY_DIR)
  belfry_missing(model relacy-dev)
  set_tests_properties(missing.model PROPERTIES LABELS model)
  return()
endif()

# core/ again, over machine/: its seam, its queue and its poller.
belfry_add_library(belfry_modelled STATIC)
get_target_property(sources belfry_modelled SOURCES)
list(FILTER sources EXCLUDE REGEX "/os/poller\\.cpp$")
set_target_properties(belfry_modelled PROPERTIES SOURCES "${sources}" EXPORT_COMPILE_COMMANDS OFF)
target_include_directories(belfry_modelled BEFORE PUBLIC . PRIVATE machine)
target_compile_definitions(belfry_modelled PUBLIC BELFRY_SEAM="machine/seam.hpp")

file(GLOB cases CONFIGURE_DEPENDS cases/*.cpp)
add_executable(belfry_model ${cases} machine/checker.cpp machine/kernel.cpp)
target_include_directories(belfry_model SYSTEM PRIVATE "${BELFRY_RELACY_DIR}")
target_link_libraries(belfry_model PRIVATE belfry_modelled belfry_internals GTest::gtest_main)
target_link_options(belfry_model PRIVATE LINKER:--wrap=clock_gettime,--wrap=__assert_fail)

# Relacy's headers leave macros behind, and the search spends most of its time in them.
set_source_files_properties(machine/checker.cpp
                            PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O2)
belfry_compile_together(belfry_modelled belfry_model)

include(GoogleTest)
gtest_discover_tests(belfry_model TEST_PREFIX model. PROPERTIES LABELS model)
