# A program that uses all of the API, and builds Belfry with its own compiler and flags. It needs no
# test library, so it is the way to try a new toolchain: docs/installing.md has the commands.
cmake_minimum_required(VERSION 3.22...3.25)
project(whole_api LANGUAGES CXX)

set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
add_subdirectory(../.. belfry)

add_executable(whole_api main.cpp observing.cpp ownership.cpp scheduling.cpp threads.cpp)
target_compile_options(whole_api PRIVATE -fexceptions)

# Many projects turn exceptions and run-time types off for all that they build.
add_executable(without_exceptions ../without_exceptions.cpp)
target_compile_options(without_exceptions PRIVATE -fno-exceptions)
# The sanitizer's check of virtual tables needs run-time types in every file of a program.
if(NOT CMAKE_CXX_FLAGS MATCHES "-fsanitize=.*undefined")
  target_compile_options(without_exceptions PRIVATE -fno-rtti)
endif()

foreach(program whole_api without_exceptions)
  target_compile_options(${program} PRIVATE -Wall -Wextra -Wpedantic -Wshadow -Wconversion -Werror)
  target_link_libraries(${program} PRIVATE belfry::belfry)
endforeach()
