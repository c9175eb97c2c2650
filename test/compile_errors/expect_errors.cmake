# cmake -DCOMPILER=<path> -DINCLUDE=<directory> -DSOURCE=<file> [-DFLAG=<flag>] -P expect_errors.cmake
# Fails unless the errors from SOURCE are exactly those that its comments announce.
execute_process(
  COMMAND "${CMAKE_COMMAND}" -E env LC_ALL=C "${COMPILER}" -std=c++20 -fsyntax-only -DBELFRY_MISUSE
          ${FLAG} "-I${INCLUDE}" "${SOURCE}"
  ERROR_VARIABLE diagnostics)
string(REPLACE ";" "," diagnostics "${diagnostics}")
string(REGEX MATCHALL "error: [^\n]*" errors "${diagnostics}")

file(READ "${SOURCE}" source)
string(REGEX MATCHALL "// (belfry: |ignoring )[^\n]*" announced "${source}")
list(TRANSFORM announced REPLACE "^// " "")

foreach(words IN LISTS announced)
  set(matching ${errors})
  list(FILTER matching INCLUDE REGEX "${words}")
  if(NOT matching)
    message(FATAL_ERROR "Too few errors say \"${words}\":\n${diagnostics}")
  endif()
  list(GET matching 0 error)
  list(FIND errors "${error}" position)
  list(REMOVE_AT errors ${position})
endforeach()
if(errors OR NOT announced)
  message(FATAL_ERROR "There are more errors than the source announces:\n${diagnostics}")
endif()
