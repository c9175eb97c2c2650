# Belfry as a guest in a process: forks, signals, cgroups, plugins and the ways to end.

belfry_test(system process belfry::belfry *_test.cpp)

# Threads that are frozen or stepped with signals, and what the kernel counts of memory and sleeps.
belfry_test(kernel process belfry::belfry kernel/*.cpp)

add_executable(exit_program exit_program.cpp)
belfry_test_target(exit_program)
target_include_directories(exit_program PRIVATE ..)
target_link_libraries(exit_program PRIVATE belfry::belfry)
foreach(way by_returning_from_main from_a_callback with_a_first_use_in_a_static_destructor
            with_a_coroutine_in_a_sleep_loop)
  add_test(NAME process.exit_${way} COMMAND exit_program ${way})
  set_tests_properties(process.exit_${way} PROPERTIES LABELS process)
endforeach()

# The sanitizers' runtimes cannot be linked statically.
if(NOT BELFRY_SANITIZER)
  add_executable(static_program static_program.cpp)
  belfry_test_target(static_program)
  target_link_libraries(static_program PRIVATE ${whole_library})
  target_link_options(static_program PRIVATE -static LINKER:--fatal-warnings)
  add_test(NAME process.a_static_program_links_without_a_warning_and_runs COMMAND static_program)
  set_tests_properties(process.a_static_program_links_without_a_warning_and_runs
                       PROPERTIES LABELS process)
endif()

# The library on a machine that the test makes up (quota/machine.hpp).
belfry_test(quota process "${whole_library};belfry_internals" quota/*.cpp)
target_link_options(quota_test PRIVATE LINKER:--wrap=fopen,--wrap=sched_getaffinity
                                       LINKER:--wrap=timerfd_settime)

# The lines on stderr, whatever that is (messages/sink.hpp).
belfry_test(messages process "${whole_library};belfry_internals" messages/*.cpp)

# The library under seccomp filters, and in unusual memory. A sanitizer makes calls of its own.
if(NOT BELFRY_SANITIZER)
  belfry_test(sandbox process ${whole_library} sandbox/*.cpp)
  file(GLOB whole_api "${PROJECT_SOURCE_DIR}/packaging/whole_api/*.cpp")
  list(FILTER whole_api EXCLUDE REGEX "/main\\.cpp$")
  target_sources(sandbox_test PRIVATE ${whole_api})
  target_include_directories(sandbox_test PRIVATE "${PROJECT_SOURCE_DIR}/packaging")
  target_compile_definitions(sandbox_test
                             PRIVATE "INSTALLING_MD=\"${PROJECT_SOURCE_DIR}/docs/installing.md\"")
  target_link_options(sandbox_test PRIVATE LINKER:--wrap=clock_gettime,--wrap=sysconf,--wrap=mmap)
endif()

# A host and its plugins. The host exports its symbols, so the open plugin runs a mixture of its own
# copy of the library and the host's, and the thin one needs no copy.
add_library(copy_calls OBJECT plugins/copy.cpp)
add_library(eager_start OBJECT plugins/eager.cpp)
foreach(target copy_calls eager_start)
  belfry_test_target(${target})
  target_include_directories(${target} PRIVATE .. "${PROJECT_SOURCE_DIR}/include")
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endforeach()

belfry_test(plugins process "copy_calls;belfry::belfry;${CMAKE_DL_LIBS}" plugins/*_test.cpp)
set_target_properties(plugins_test PROPERTIES ENABLE_EXPORTS ON)

# belfry_test_plugin(<name> <link item>...) makes a plugin, whose path the host has as <NAME>.
function(belfry_test_plugin name)
  add_library(${name} MODULE $<TARGET_OBJECTS:copy_calls>)
  target_link_libraries(${name} PRIVATE ${ARGN})
  string(TOUPPER ${name} macro)
  target_compile_definitions(plugins_test PRIVATE "${macro}=\"$<TARGET_FILE:${name}>\"")
  add_dependencies(plugins_test ${name})
endfunction()

set(hide_symbols "-Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/plugins/exports.map")
belfry_test_plugin(hidden_plugin ${whole_library} "${hide_symbols}")
belfry_test_plugin(eager_plugin eager_start ${whole_library} "${hide_symbols}")
belfry_test_plugin(thin_plugin "${hide_symbols}")
# AddressSanitizer refuses to load a second exported definition of any class with a virtual table.
if(NOT BELFRY_SANITIZER MATCHES address)
  belfry_test_plugin(open_plugin ${whole_library})
endif()
