# Sets belfry_queue_includes to the folders in which <concurrentqueue.h> is found. The queue is
# header-only and private, so it is no part of the installed package's interface.

# Below an include folder, Debian, upstream and Conan each keep the header somewhere else.
set(queue_folders concurrentqueue concurrentqueue/moodycamel moodycamel)

foreach(queue_target concurrentqueue concurrentqueue::concurrentqueue)
  if(TARGET ${queue_target})
    set(belfry_queue_includes "$<TARGET_PROPERTY:${queue_target},INTERFACE_INCLUDE_DIRECTORIES>")
    # CMake expands that expression only once a target, so the subfolders go by the raw value.
    get_property(queue_roots TARGET ${queue_target} PROPERTY INTERFACE_INCLUDE_DIRECTORIES)
    string(REPLACE ";" "$<SEMICOLON>" queue_roots "${queue_roots}")
    foreach(folder IN LISTS queue_folders)
      list(APPEND belfry_queue_includes "$<JOIN:${queue_roots},/${folder}$<SEMICOLON>>/${folder}")
    endforeach()
    return()
  endif()
endforeach()

find_path(
  BELFRY_CONCURRENTQUEUE_DIR concurrentqueue.h
  PATH_SUFFIXES ${queue_folders}
  DOC "The folder that holds moodycamel's concurrentqueue.h")
if(BELFRY_CONCURRENTQUEUE_DIR)
  set(belfry_queue_includes "${BELFRY_CONCURRENTQUEUE_DIR}")
  return()
endif()

string(CONCAT queue_advice "Install the package libconcurrentqueue-dev, "
       "or set BELFRY_CONCURRENTQUEUE_DIR to the folder that holds concurrentqueue.h.")
if(NOT BELFRY_FETCH_CONCURRENTQUEUE)
  message(FATAL_ERROR "Belfry needs moodycamel::ConcurrentQueue. ${queue_advice}")
endif()

# The name is Belfry's own, and the subfolder does not exist, so that the parent project gets none of
# the queue's targets or install rules, and can still fetch a version of its own.
message(STATUS "Fetching moodycamel::ConcurrentQueue. To do without a download: ${queue_advice}")
include(FetchContent)
FetchContent_Declare(
  belfry_concurrentqueue
  URL https://github.com/cameron314/concurrentqueue/archive/refs/tags/v1.0.4.tar.gz
  URL_HASH SHA256=87fbc9884d60d0d4bf3462c18f4c0ee0a9311d0519341cac7cbd361c885e5281
  SOURCE_SUBDIR headers-only)
FetchContent_MakeAvailable(belfry_concurrentqueue)
if(NOT EXISTS "${belfry_concurrentqueue_SOURCE_DIR}/concurrentqueue.h")
  message(FATAL_ERROR "There is no concurrentqueue.h in ${belfry_concurrentqueue_SOURCE_DIR}.")
endif()
set(belfry_queue_includes "${belfry_concurrentqueue_SOURCE_DIR}")
