# Bounded work, by counting steps: docs/model-checking.md.

stress_program(belfry_step_counts . stress_support belfry_stepping GTest::gtest_main)
foreach(call clock_gettime timerfd_create timerfd_settime epoll_wait eventfd_write)
  target_link_options(belfry_step_counts PRIVATE LINKER:--wrap=${call})
endforeach()
stress_test(step_counts belfry_step_counts)
set_tests_properties(stress.step_counts PROPERTIES COST 20) # seconds: the long tests start first
