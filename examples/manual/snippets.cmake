# Finds the ```cpp and ```c blocks of a Markdown page. Code is never treated as a CMake list, since it
# has semicolons.

# Takes the first block off the front of `text`, into `code` and `language`, and keeps `line` at its
# first line. `name` comes from a line "<!-- test: name -->" just above it, or is empty. `code` is
# empty if no block is left.
function(take_snippet)
  set(code "" PARENT_SCOPE)
  if(NOT text MATCHES "(<!-- test: ([a-z_]+) -->)?\n *```(cpp|c\\+\\+|c)\n")
    return()
  endif()
  set(name "${CMAKE_MATCH_2}")
  set(language "${CMAKE_MATCH_3}")
  string(FIND "${text}" "${CMAKE_MATCH_0}" fence)
  string(LENGTH "${CMAKE_MATCH_0}" fence_length)
  math(EXPR start "${fence} + ${fence_length}")
  string(SUBSTRING "${text}" 0 ${start} before)
  string(SUBSTRING "${text}" ${start} -1 text)
  string(REGEX MATCHALL "\n" newlines "${before}")
  list(LENGTH newlines skipped)
  math(EXPR line "${line} + ${skipped}")
  string(FIND "${text}" "```" length)
  string(SUBSTRING "${text}" 0 ${length} code)
  return(PROPAGATE text line name language code)
endfunction()

# Leaves an unchanged file alone, so that configuring again rebuilds nothing.
function(write_source file code)
  file(CONFIGURE OUTPUT ${file} CONTENT "@code@" @ONLY)
endfunction()
