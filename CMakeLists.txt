cmake_minimum_required(VERSION 3.22...3.25)

file(STRINGS include/belfry/version.hpp version_lines REGEX "^#define BELFRY_VERSION_")
string(REGEX MATCHALL "[0-9]+" version_parts "${version_lines}")
list(JOIN version_parts . version)
project(
  belfry
  VERSION ${version}
  DESCRIPTION "A lock-free multi-producer timer service"
  LANGUAGES CXX)

option(BELFRY_INSTALL "Give Belfry install rules" ${PROJECT_IS_TOP_LEVEL})
option(BELFRY_FETCH_CONCURRENTQUEUE "Download ConcurrentQueue if it is not found" ON)

include(cmake/requirements.cmake)
find_package(Threads REQUIRED)
include(cmake/concurrentqueue.cmake)
include(cmake/library.cmake)

belfry_add_library(belfry)
add_library(belfry::belfry ALIAS belfry)
include(cmake/abi.cmake)

if(BELFRY_INSTALL)
  include(cmake/install.cmake)
endif()
if(PROJECT_IS_TOP_LEVEL)
  include(cmake/debian_package.cmake)
  include(cmake/developer.cmake)
endif()
