# Installs the library, its headers, a CMake package and a pkg-config file. Both of those find the
# rest by relative paths, so the installed tree can be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS belfry EXPORT belfry INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/belfry TYPE INCLUDE)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/belfry")
install(EXPORT belfry NAMESPACE belfry:: FILE belfry-targets.cmake DESTINATION "${package_dir}")
# A program written against one release works with every later one, once it is rebuilt.
write_basic_package_version_file(belfry-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/belfry-config.cmake "${PROJECT_BINARY_DIR}/belfry-config-version.cmake"
        DESTINATION "${package_dir}")

# What the library needs, and a C compiler does not link by itself: above all the C++ runtime. A
# static library needs it on every link, so a program must not have to ask with --static.
set(pc_needed ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER pc_needed INCLUDE REGEX "^(stdc\\+\\+|c\\+\\+.*|m)$")
list(TRANSFORM pc_needed PREPEND -l)
list(JOIN pc_needed " " pc_needed)
if(BUILD_SHARED_LIBS)
  set(pc_needed "\nLibs.private: ${pc_needed}")
else()
  set(pc_needed " ${pc_needed}")
endif()

file(RELATIVE_PATH pc_to_includedir "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/belfry.pc.in belfry.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/belfry.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
