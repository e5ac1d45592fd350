# After `cmake --install`, another project can use find_package(metalloid) and
# link metalloid::metalloid, or from C metalloid::c.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/metalloid)

install(TARGETS metalloid metalloid_c EXPORT metalloid-targets
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/metalloid TYPE INCLUDE)
install(EXPORT metalloid-targets NAMESPACE metalloid::
  DESTINATION ${package_folder})

write_basic_package_version_file(metalloid-config-version.cmake
  COMPATIBILITY AnyNewerVersion)
configure_package_config_file(${CMAKE_CURRENT_LIST_DIR}/metalloid-config.cmake.in
  metalloid-config.cmake INSTALL_DESTINATION ${package_folder}
  NO_SET_AND_CHECK_MACRO NO_CHECK_REQUIRED_COMPONENTS_MACRO)
install(FILES ${PROJECT_BINARY_DIR}/metalloid-config.cmake
  ${PROJECT_BINARY_DIR}/metalloid-config-version.cmake
  DESTINATION ${package_folder})

if(METALLOID_BUILD_COMPILER)
  metalloid_install_compiler(libexec/metalloid)
endif()

if(METALLOID_BUILD_CLI)
  install(TARGETS metalloid_program)
endif()
