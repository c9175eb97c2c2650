# The binary interface of the shared library: its name, and what it exports.

# Inline code in the headers depends on the layout of the public types, and any minor release may
# change that. So the SONAME holds the minor version too.
set_target_properties(
  belfry PROPERTIES VERSION ${PROJECT_VERSION}
                    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})

if(BUILD_SHARED_LIBS)
  set(export_map "${CMAKE_CURRENT_LIST_DIR}/exports.map")
  # nodelete: the library registers a pthread key destructor and a fork handler, whose code must
  # still be there after a dlclose.
  target_link_options(belfry PRIVATE "LINKER:--version-script=${export_map}" "LINKER:-z,nodelete")
  set_target_properties(belfry PROPERTIES LINK_DEPENDS "${export_map}")
endif()
