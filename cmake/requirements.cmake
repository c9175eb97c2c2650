# Stops the configuration where Belfry cannot work. include/belfry/detail/requirements.hpp does the
# same for a program that is compiled against an installed Belfry.
if(NOT CMAKE_SIZEOF_VOID_P EQUAL 8)
  message(
    FATAL_ERROR
      "Belfry needs a 64-bit target: its lock-free steps work on 64-bit words and pointers.")
endif()
if(NOT cxx_std_20 IN_LIST CMAKE_CXX_COMPILE_FEATURES)
  message(
    FATAL_ERROR
      "Belfry needs C++20, which ${CMAKE_CXX_COMPILER_ID} ${CMAKE_CXX_COMPILER_VERSION} lacks.")
endif()
