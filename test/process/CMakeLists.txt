# Belfry as a guest in a process: forks, signals, plugins and the ways to end.

belfry_test(system process belfry::belfry *_test.cpp)

add_executable(exit_program exit_program.cpp)
belfry_test_target(exit_program)
target_include_directories(exit_program PRIVATE ..)
target_link_libraries(exit_program PRIVATE belfry::belfry)
foreach(way by_returning_from_main from_a_callback with_a_first_use_in_a_static_destructor)
  add_test(NAME process.exit_${way} COMMAND exit_program ${way})
  set_tests_properties(process.exit_${way} PROPERTIES LABELS process)
endforeach()
