# What `cmake --install` and CPack deliver: the program, the library, and the files that find it.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

# Before version 1, each minor version may change the interface.
set_target_properties(stave_shared PROPERTIES EXPORT_NAME stave VERSION ${PROJECT_VERSION}
                      SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
install(TARGETS stave)
install(TARGETS stave_shared EXPORT Stave INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES include/stave.h TYPE INCLUDE)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Stave)
install(EXPORT Stave NAMESPACE Stave:: FILE StaveConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(StaveConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/StaveConfigVersion.cmake DESTINATION ${package_folder})

# Paths are relative to the file, so that the prefix may be chosen at installation, or moved.
file(RELATIVE_PATH pkgconfig_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
     ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/stave.pc.in stave.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/stave.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_PACKAGE_NAME stave)
set(CPACK_PACKAGE_CONTACT "The Stave developers" CACHE STRING "The maintainer of a .deb package")
set(CPACK_GENERATOR TGZ)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
include(CPack)
