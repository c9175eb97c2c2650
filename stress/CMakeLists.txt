# docs/testing.md says what each of these checks, and in which presets.

if(BELFRY_SANITIZER MATCHES thread)
  set(sanitizer thread)
elseif(BELFRY_SANITIZER)
  set(sanitizer address)
else()
  set(sanitizer none)
endif()

# stress_program(<name> <folder> <library>...)
function(stress_program name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  belfry_compile_together(${name})
endfunction()

# stress_test(<name> <command>...)
function(stress_test name)
  add_test(NAME stress.${name} COMMAND ${ARGN})
  set_tests_properties(stress.${name} PROPERTIES LABELS stress)
endfunction()

# By default ThreadSanitizer takes the eventfd for synchronisation, which can hide a race.
function(stress_test_without_io_sync name)
  stress_test(${name}_io_sync_0 ${ARGN})
  set_tests_properties(stress.${name}_io_sync_0
                       PROPERTIES ENVIRONMENT_MODIFICATION "TSAN_OPTIONS=string_append: io_sync=0")
endfunction()

# stress_missing(<name> <Debian package>)
function(stress_missing name package)
  belfry_missing(stress.${name} ${package})
  set_tests_properties(missing.stress.${name} PROPERTIES LABELS stress)
endfunction()

# ---- What the programs share ----

# The oracles. They leave the choice of library to the program.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(stress_support STATIC ${support_sources})
target_include_directories(stress_support PUBLIC . "${PROJECT_SOURCE_DIR}/include"
                                                 "${PROJECT_SOURCE_DIR}") # for test/support
belfry_compile_together(stress_support)

# The library again, calling stress::between_steps around each atomic operation.
belfry_add_library(belfry_stepping STATIC)
target_include_directories(belfry_stepping PRIVATE .)
target_compile_definitions(belfry_stepping PRIVATE BELFRY_SEAM="seam/stepping_seam.hpp")
belfry_compile_together(belfry_stepping)
set_target_properties(belfry_stepping PROPERTIES EXPORT_COMPILE_COMMANDS OFF) # linted as `belfry`

# ---- In every build ----

find_package(CLI11 QUIET)
if(CLI11_FOUND)
  stress_program(belfry_stress scenarios stress_support belfry_stepping CLI11::CLI11)
  target_compile_definitions(belfry_stress PRIVATE BELFRY_STRESS_SANITIZER="${sanitizer}")
  set_source_files_properties(scenarios/command_line.cpp
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "-O0;-g0")
  if(sanitizer STREQUAL none)
    stress_test(scenarios belfry_stress --seed 1 --seconds 20)
  else()
    # Few threads, as a sanitizer would spend these seconds on starting more.
    stress_test(scenarios belfry_stress --seed 2 --seconds 4 --threads 8)
  endif()
  if(sanitizer STREQUAL thread)
    stress_test_without_io_sync(scenarios belfry_stress --seed 3 --seconds 4 --threads 8)
  endif()
else()
  stress_missing(scenarios libcli11-dev)
endif()

add_subdirectory(asio)

stress_program(belfry_user_program sanitizer belfry)
stress_test(user_program belfry_user_program)

if(sanitizer STREQUAL thread)
  stress_test_without_io_sync(user_program belfry_user_program)
  stress_test(user_race_is_reported belfry_user_program race)
  set_tests_properties(stress.user_race_is_reported
                       PROPERTIES PASS_REGULAR_EXPRESSION "data race[^\n]*user_program")
  return()
endif()

# ---- Not under ThreadSanitizer ----

find_package(rapidcheck QUIET)
if(rapidcheck_FOUND)
  file(GLOB reference_sources CONFIGURE_DEPENDS reference/*.cpp)
  add_library(stress_reference OBJECT ${reference_sources})
  target_link_libraries(stress_reference PUBLIC stress_support rapidcheck)
  belfry_compile_together(stress_reference)
  if(NOT sanitizer STREQUAL none) # its few draws take less time than optimising the model would
    target_compile_options(stress_reference PRIVATE -O0)
  endif()

  # The same objects twice: over the library as it ships, and over the one with tiny budgets.
  add_executable(belfry_reference)
  target_link_libraries(belfry_reference PRIVATE stress_reference belfry)
  add_executable(belfry_reference_tiny_batches)
  target_link_libraries(belfry_reference_tiny_batches PRIVATE stress_reference belfry_stepping)
  stress_test(reference belfry_reference)
  stress_test(reference_tiny_batches belfry_reference_tiny_batches)
  set(draws "$<IF:$<STREQUAL:${sanitizer},none>,seed=1 max_success=5000,seed=2 max_success=500>")
  set_tests_properties(stress.reference stress.reference_tiny_batches PROPERTIES ENVIRONMENT
                                                                           "RC_PARAMS=${draws}")
else()
  stress_missing(reference librapidcheck-dev)
endif()

# The linker can redirect only what is linked statically.
get_target_property(library_type belfry TYPE)
if(library_type STREQUAL STATIC_LIBRARY)
  stress_program(belfry_faults faults stress_support belfry)
else()
  stress_program(belfry_faults faults stress_support belfry_static)
  belfry_add_library(belfry_static STATIC)
endif()
foreach(call calloc free mmap munmap pthread_create)
  target_link_options(belfry_faults PRIVATE LINKER:--wrap=${call})
endforeach()
foreach(fault allocations threads interrupts sigstop)
  stress_test(faults.${fault} belfry_faults ${fault})
endforeach()
set_tests_properties(stress.faults.allocations PROPERTIES COST 30) # seconds, under a sanitizer

if(NOT sanitizer STREQUAL none)
  return()
endif()

# ---- With no sanitizer, whose runtime needs memory, descriptors and locks of its own ----

stress_test(faults.memory belfry_faults memory)
stress_test(faults.descriptors belfry_faults descriptors)

stress_program(belfry_freeze freeze stress_support belfry_stepping)
stress_test(freeze belfry_freeze)

stress_program(belfry_memory_bounds memory_bounds stress_support belfry)
foreach(bound threads cancellers stuck pending trim repeating loops)
  stress_test(memory_bounds.${bound} belfry_memory_bounds ${bound})
  set_tests_properties(stress.memory_bounds.${bound} PROPERTIES ENVIRONMENT BELFRY_BOUNDS_PERCENT=20)
endforeach()

add_subdirectory(model)
add_subdirectory(step_counts)
