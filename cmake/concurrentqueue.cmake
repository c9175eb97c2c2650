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
if(NOT BELFRY_CONCURRENTQUEUE_DIR)
  message(
    FATAL_ERROR
      "Belfry needs moodycamel::ConcurrentQueue. Install the package libconcurrentqueue-dev, "
      "or set BELFRY_CONCURRENTQUEUE_DIR to the folder that holds concurrentqueue.h.")
endif()
set(belfry_queue_includes "${BELFRY_CONCURRENTQUEUE_DIR}")
