# Someone else's project. It sets no C++ standard and no flags: belfry::belfry must bring them.
# Its policies are older than Belfry's.
cmake_minimum_required(VERSION 3.23)
project(consumer LANGUAGES CXX)

if(GIT_URL)
  include(FetchContent)
  FetchContent_Declare(belfry GIT_REPOSITORY "${GIT_URL}" GIT_TAG main)
  FetchContent_MakeAvailable(belfry)
else()
  find_package(belfry ${WANTED_VERSION} REQUIRED)
endif()

add_executable(consumer main.cpp)
target_link_libraries(consumer PRIVATE belfry::belfry)

# A user of the C interface takes the library and its include folder, but not its C++20.
cmake_policy(SET CMP0131 NEW)
add_executable(cpp17_consumer cpp17.cpp)
set_target_properties(cpp17_consumer PROPERTIES CXX_STANDARD 17)
target_link_libraries(cpp17_consumer PRIVATE $<LINK_ONLY:belfry::belfry>)
target_include_directories(cpp17_consumer
                           PRIVATE $<TARGET_PROPERTY:belfry::belfry,INTERFACE_INCLUDE_DIRECTORIES>)
