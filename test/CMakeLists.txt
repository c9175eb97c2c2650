# belfry_test_target(<target>) sets how the tests compile: quickly.
function(belfry_test_target target)
  target_compile_options(${target} PRIVATE -O0)
  belfry_compile_together(${target})
endfunction()

add_library(test_support OBJECT support/drivers.cpp support/each_driver.cpp support/main.cpp
                                support/memory.cpp support/proc.cpp support/waiting.cpp)
belfry_test_target(test_support)
target_include_directories(test_support PUBLIC . "${PROJECT_SOURCE_DIR}/include")
string(REPLACE , ";" sanitizers "${BELFRY_SANITIZER}")
target_compile_definitions(
  test_support PUBLIC "BELFRY_SANITIZED=$<BOOL:${sanitizers}>"
                      "BELFRY_THREAD_SANITIZER=$<IN_LIST:thread,${sanitizers}>")
target_link_libraries(test_support PUBLIC GTest::gtest)

# belfry_test(<name> <label> <library> <pattern>...) makes the program <name>_test of the sources
# that match, and the test <label>.<name>.
function(belfry_test name label library)
  file(GLOB sources CONFIGURE_DEPENDS ${ARGN})
  add_executable(${name}_test ${sources})
  belfry_test_target(${name}_test)
  target_link_libraries(${name}_test PRIVATE test_support ${library})
  add_test(NAME ${label}.${name} COMMAND ${name}_test)
  set_tests_properties(${label}.${name} PROPERTIES LABELS ${label})
endfunction()

# The contract, through the public headers. Several programs, so that they compile side by side.
belfry_test(scheduler unit belfry::belfry api/scheduler/*.cpp api/schedule/*.cpp)
belfry_test(api unit belfry::belfry api/*.cpp api/timer_service/*.cpp)
belfry_test(owners unit belfry::belfry api/timer/*.cpp api/timer_group/*.cpp
            api/executor/*.cpp)
belfry_test(operating unit belfry::belfry api/deadlines/*.cpp api/operating/*.cpp)

# The parts of core/, and what the library asks of the system (core/calls.hpp). A shared library
# hides both.
set(whole_library belfry)
if(BUILD_SHARED_LIBS)
  set(whole_library belfry_static)
  belfry_add_library(belfry_static STATIC)
endif()
belfry_test(core unit "${whole_library};belfry_internals" core/*.cpp core/*/*.cpp)
set(watched_calls
    _Znwm _Znam _ZnwmSt11align_val_t _ZnwmRKSt9nothrow_t _ZnwmSt11align_val_tRKSt9nothrow_t
    malloc calloc mmap pthread_mutex_lock pthread_create timerfd_create timerfd_settime)
list(TRANSFORM watched_calls PREPEND LINKER:--wrap=)
target_link_options(core_test PRIVATE ${watched_calls})

add_subdirectory(adapters)

# The label `process` marks what needs a real kernel or the compiler, and so not an emulator.
add_subdirectory(process)

# Debian's Boost.Context does not tell a sanitizer when it switches stacks, and is the host's.
if(NOT sanitizers AND NOT CMAKE_CROSSCOMPILING)
  find_package(Boost CONFIG QUIET COMPONENTS fiber)
  if(TARGET Boost::fiber)
    belfry_test(fibers process "belfry::belfry;Boost::fiber" api/fibers/*.cpp)
  else()
    belfry_missing(fibers libboost-fiber-dev)
  endif()
endif()

add_library(correct_use OBJECT compile_errors/misuse.cpp)
belfry_test_target(correct_use)
target_link_libraries(correct_use PRIVATE belfry::belfry)
add_test(NAME process.misuse_gives_one_readable_error
         COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CXX_COMPILER}"
                 "-DINCLUDE=${PROJECT_SOURCE_DIR}/include"
                 "-DSOURCE=${CMAKE_CURRENT_SOURCE_DIR}/compile_errors/misuse.cpp"
                 -P "${CMAKE_CURRENT_SOURCE_DIR}/compile_errors/expect_errors.cmake")
set_tests_properties(process.misuse_gives_one_readable_error PROPERTIES LABELS process)
