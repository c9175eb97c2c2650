# Sets belfry_queue_includes to the folders in which <concurrentqueue.h> is found. The queue is
# header-only and private, so it is no part of the installed package's interface.
if(TARGET concurrentqueue)
  set(belfry_queue_includes "$<TARGET_PROPERTY:concurrentqueue,INTERFACE_INCLUDE_DIRECTORIES>")
  return()
endif()

find_path(
  BELFRY_CONCURRENTQUEUE_DIR concurrentqueue.h
  PATH_SUFFIXES concurrentqueue concurrentqueue/moodycamel moodycamel
  DOC "The folder that holds moodycamel's concurrentqueue.h")
if(NOT BELFRY_CONCURRENTQUEUE_DIR)
  message(
    FATAL_ERROR
      "Belfry needs moodycamel::ConcurrentQueue. Install the package libconcurrentqueue-dev, "
      "or set BELFRY_CONCURRENTQUEUE_DIR to the folder that holds concurrentqueue.h.")
endif()
set(belfry_queue_includes "${BELFRY_CONCURRENTQUEUE_DIR}")
