# Bounded work, by counting steps: docs/model-checking.md.

stress_program(belfry_work . stress_support belfry_stepping GTest::gtest_main)
foreach(call clock_gettime timerfd_create timerfd_settime epoll_wait eventfd_write)
  target_link_options(belfry_work PRIVATE LINKER:--wrap=${call})
endforeach()
stress_test(work belfry_work)
set_tests_properties(stress.work PROPERTIES COST 20) # seconds: the long tests start first
