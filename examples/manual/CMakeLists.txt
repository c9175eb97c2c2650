# Compiles each ```cpp block of the README and the manual, so that none can go stale. A block with a
# main() is a program, and is run too. Any other holds declarations, which may use prelude.hpp.

# Generated source is not for the linter.
set(CMAKE_EXPORT_COMPILE_COMMANDS OFF)

# Takes the first block off the front of `text`, into `block`, and keeps `line` at its first line.
# `block` is empty if there is none. Code is never treated as a CMake list: it has semicolons.
function(take_block)
  set(block "" PARENT_SCOPE)
  string(FIND "${text}" "\n```cpp\n" fence)
  if(fence EQUAL -1)
    return()
  endif()
  math(EXPR start "${fence} + 8")
  string(SUBSTRING "${text}" 0 ${start} before)
  string(SUBSTRING "${text}" ${start} -1 text)
  string(REGEX MATCHALL "\n" newlines "${before}")
  list(LENGTH newlines skipped)
  math(EXPR line "${line} + ${skipped}")
  string(FIND "${text}" "\n```" length)
  string(SUBSTRING "${text}" 0 ${length} block)
  return(PROPAGATE text line block)
endfunction()

# Leaves an unchanged file alone, so that configuring again rebuilds nothing.
function(write_source name code)
  file(CONFIGURE OUTPUT ${name}.cpp CONTENT "@code@\n" @ONLY)
endfunction()

set(declarations "#include \"prelude.hpp\"\n")
foreach(page README.md docs/guide.md docs/installing.md docs/migrating.md docs/reference.md)
  set(path "${PROJECT_SOURCE_DIR}/${page}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  cmake_path(GET path STEM stem)
  file(READ "${path}" text)
  set(line 1)
  take_block()
  while(NOT block STREQUAL "")
    set(name ${stem}_line_${line})
    set(code "#line ${line} \"${path}\"\n${block}")
    if(block MATCHES "int main\\(")
      write_source(${name} "${code}")
      add_executable(${name} "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
      target_link_libraries(${name} PRIVATE belfry::belfry)
      add_test(NAME manual.${name} COMMAND ${name})
    else()
      string(APPEND declarations "namespace ${name} {\n${code}\n}\n")
    endif()
    take_block()
  endwhile()
endforeach()

write_source(declarations "${declarations}")
add_library(manual_declarations OBJECT "${CMAKE_CURRENT_BINARY_DIR}/declarations.cpp")
target_include_directories(manual_declarations PRIVATE .)
target_link_libraries(manual_declarations PRIVATE belfry::belfry)
