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

file(RELATIVE_PATH pc_to_includedir "${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig"
     "${CMAKE_INSTALL_FULL_INCLUDEDIR}")
configure_file(cmake/belfry.pc.in belfry.pc @ONLY)
install(FILES "${PROJECT_BINARY_DIR}/belfry.pc" DESTINATION "${CMAKE_INSTALL_LIBDIR}/pkgconfig")
