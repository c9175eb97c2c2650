include("${PROJECT_SOURCE_DIR}/test/adapters/asio.cmake")
if(NOT TARGET with_asio)
  stress_missing(asio libasio-dev)
  return()
endif()

stress_program(belfry_asio_stress . stress_support belfry with_asio)
if(sanitizer STREQUAL none)
  # Here it is only for the planted bugs. All that they break is in Belfry's and Asio's headers, so
  # the library itself can do without the sanitizer.
  set_target_properties(belfry_asio_stress PROPERTIES EXCLUDE_FROM_ALL ON)
  target_compile_options(belfry_asio_stress PRIVATE -fsanitize=address)
  target_link_options(belfry_asio_stress PRIVATE -fsanitize=address)
  return()
endif()
stress_test(asio belfry_asio_stress --seed 1 --seconds 3)

# The same on the Asio that `./dev toolchains` installs, and builds this for.
set(newest_asio "${PROJECT_SOURCE_DIR}/build/newest-asio/include")
if(EXISTS "${newest_asio}/asio.hpp")
  belfry_asio_target(with_newest_asio "${newest_asio}" ASIO)
  stress_program(belfry_newest_asio_stress . stress_support belfry with_newest_asio)
  set_target_properties(belfry_newest_asio_stress PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
