if(NOT TARGET with_asio OR NOT GTest_FOUND)
  belfry_missing(rpc_server libasio-dev libgtest-dev)
  return()
endif()

add_executable(rpc_server_test load_test.cpp)
target_link_libraries(rpc_server_test PRIVATE belfry::belfry with_asio GTest::gtest_main)
belfry_compile_together(rpc_server_test)
add_test(NAME example.rpc_server.tests COMMAND rpc_server_test)

# Asio is slow to compile, and the load test has the threads.
if(NOT BELFRY_SANITIZER)
  target_sources(rpc_server_test PRIVATE timeouts_test.cpp)
  belfry_example_from(rpc_server main.cpp with_asio)
endif()
