# The package is importable from <build>/python, with no install.
find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
  OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(nanobind CONFIG QUIET)
if(NOT nanobind_FOUND)
  message(FATAL_ERROR "nanobind is not installed. "
    "Run: ${Python_EXECUTABLE} -m pip install nanobind")
endif()
if(NOT TARGET metalloid_cli)
  message(FATAL_ERROR "The Python package includes the command line. "
    "Set METALLOID_BUILD_CLI=ON.")
endif()

set(package ${CMAKE_CURRENT_BINARY_DIR}/metalloid)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*.cpp)
nanobind_add_module(metalloid_python NOMINSIZE NB_SUPPRESS_WARNINGS ${sources})
# nanobind offers its own library as one file.
set(combined ${nanobind_DIR}/../src/nb_combined.cpp)
if(METALLOID_UNITY_BUILD AND TARGET nanobind-static AND EXISTS ${combined})
  set_target_properties(nanobind-static PROPERTIES SOURCES ${combined})
endif()
target_include_directories(metalloid_python PRIVATE src)
target_link_libraries(metalloid_python PRIVATE metalloid_cli)
set_target_properties(metalloid_python PROPERTIES
  OUTPUT_NAME _core LIBRARY_OUTPUT_DIRECTORY ${package})
if(CMAKE_SYSTEM_NAME STREQUAL Linux)
  # Frameworks in the same process bring their own copies of fmt and others.
  target_link_options(metalloid_python PRIVATE LINKER:--exclude-libs,ALL)
endif()

if(SKBUILD)
  install(TARGETS metalloid_python LIBRARY DESTINATION metalloid)
  install(FILES metalloid.pth DESTINATION .)
  metalloid_install_compiler(metalloid/libexec/metalloid)
else()
  # Files and folders alike. Python keeps its own __pycache__.
  file(GLOB files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/metalloid
    metalloid/*)
  list(REMOVE_ITEM files __pycache__)
  file(MAKE_DIRECTORY ${package})
  file(GLOB links ${package}/*)
  foreach(link IN LISTS links)
    if(NOT EXISTS ${link})
      file(REMOVE ${link})
    endif()
  endforeach()
  foreach(file IN LISTS files)
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/metalloid/${file}
      ${package}/${file} SYMBOLIC)
  endforeach()
  file(CREATE_LINK ${PROJECT_BINARY_DIR}/libexec ${package}/libexec SYMBOLIC)
  # With these, pytest finds the plugin as it does in an installed package.
  set(info ${CMAKE_CURRENT_BINARY_DIR}/metalloid.dist-info)
  file(WRITE ${info}/METADATA
    "Metadata-Version: 2.1\nName: metalloid\nVersion: ${PROJECT_VERSION}\n")
  file(WRITE ${info}/entry_points.txt
    "[pytest11]\nmetalloid.pytest_plugin = metalloid.pytest_plugin\n")
endif()

metalloid_unite_sources()
