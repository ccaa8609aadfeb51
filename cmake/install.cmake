# Installs the libraries and headers, with files for pkg-config and for find_package(icepin).
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/icepin)
string(REPLACE ";" " " ICEPIN_REQUIRES_TEXT "${ICEPIN_REQUIRES}")
file(RELATIVE_PATH ICEPIN_PC_TO_PREFIX ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_PREFIX})
configure_file(cmake/icepin.pc.in icepin.pc @ONLY)
configure_file(cmake/icepin-config.cmake.in icepin-config.cmake @ONLY)
write_basic_package_version_file(icepin-config-version.cmake COMPATIBILITY AnyNewerVersion)

install(TARGETS icepin icepin_static EXPORT icepin-targets)
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT icepin-targets NAMESPACE icepin:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/icepin-config.cmake
              ${PROJECT_BINARY_DIR}/icepin-config-version.cmake DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/icepin.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
