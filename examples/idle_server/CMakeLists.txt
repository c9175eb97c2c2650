find_package(CLI11 QUIET)
if(NOT CLI11_FOUND)
  belfry_missing(idle_server libcli11-dev)
  return()
endif()

add_library(idle_server_parts OBJECT connection.cpp load_client.cpp server.cpp)
target_link_libraries(idle_server_parts PUBLIC belfry::belfry)
belfry_compile_together(idle_server_parts)

add_executable(idle_server arguments.cpp main.cpp)
target_link_libraries(idle_server PRIVATE idle_server_parts CLI11::CLI11)
# Optimising CLI11 would take longer than building all the rest.
set_source_files_properties(arguments.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_test(NAME example.idle_server COMMAND idle_server --connections 500 --seconds 2 --idle-ms 600)
if(BELFRY_SANITIZER)
  return()
endif()

add_test(NAME example.idle_server.serves COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/serve_test.sh"
                                                 $<TARGET_FILE:idle_server>)
if(GTest_FOUND)
  add_executable(load_client_test load_client_test.cpp)
  target_link_libraries(load_client_test PRIVATE idle_server_parts GTest::gtest_main)
  add_test(NAME example.idle_server.verdict COMMAND load_client_test)
else()
  belfry_missing(load_client_test libgtest-dev)
endif()
