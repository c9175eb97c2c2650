# Someone else's project, with Belfry as a subdirectory and its own copy of ConcurrentQueue. It
# compiles nothing of Belfry's: the target `probe` only shows which header Belfry would get.
cmake_minimum_required(VERSION 3.25)
project(parent LANGUAGES CXX)
include(CTest)

set(queue_root "${PROJECT_BINARY_DIR}/queue")
file(REMOVE_RECURSE "${queue_root}")
file(WRITE "${queue_root}/${QUEUE_FOLDER}/concurrentqueue.h" "using ParentsQueue = int;\n")
if(QUEUE_TARGET)
  add_library(${QUEUE_TARGET} INTERFACE IMPORTED)
  target_include_directories(${QUEUE_TARGET} INTERFACE "$<BUILD_INTERFACE:${queue_root}>"
                                                       "${PROJECT_BINARY_DIR}")
else()
  set(CMAKE_INCLUDE_PATH "${queue_root}")
  unset(BELFRY_CONCURRENTQUEUE_DIR CACHE)
endif()

add_subdirectory("${BELFRY_SOURCE}" belfry)

function(expect what actual expected)
  if(NOT actual STREQUAL expected)
    message(SEND_ERROR "${what}: expected '${expected}', found '${actual}'")
  endif()
endfunction()

foreach(property SUBDIRECTORIES TESTS COMPILE_OPTIONS)
  get_property(value DIRECTORY "${BELFRY_SOURCE}" PROPERTY ${property})
  expect("Belfry's ${property}" "${value}" "")
endforeach()
get_property(options TARGET belfry::belfry PROPERTY COMPILE_OPTIONS)
list(FILTER options INCLUDE REGEX "-W|-fsanitize")
expect("Belfry's warning and sanitizer flags" "${options}" "")
foreach(property INTERFACE_COMPILE_OPTIONS INTERFACE_LINK_OPTIONS)
  get_property(value TARGET belfry::belfry PROPERTY ${property})
  expect("belfry::belfry's ${property}" "${value}" "")
endforeach()
get_property(targets DIRECTORY "${BELFRY_SOURCE}" PROPERTY BUILDSYSTEM_TARGETS)
expect("Belfry's targets" "${targets}" belfry)
expect("The parent's build type" "${CMAKE_BUILD_TYPE}" "")

file(WRITE "${PROJECT_BINARY_DIR}/probe.cpp" "#include <concurrentqueue.h>\nParentsQueue queue;\n")
add_library(probe OBJECT "${PROJECT_BINARY_DIR}/probe.cpp")
target_include_directories(probe PRIVATE "$<TARGET_PROPERTY:belfry,INCLUDE_DIRECTORIES>")
