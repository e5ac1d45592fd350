# The library is separate from main() so that the Python package can embed it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
find_path(METALLOID_png_INCLUDE_DIR png.h)
if(NOT METALLOID_png_INCLUDE_DIR)
  message(FATAL_ERROR "libpng's headers are not installed. "
    "On Debian or Ubuntu: apt install libpng-dev")
endif()
add_library(metalloid_cli STATIC ${sources})
target_include_directories(metalloid_cli PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(metalloid_cli
  PUBLIC metalloid
  PRIVATE metalloid_cli11 metalloid_json Threads::Threads ${CMAKE_DL_LIBS})
target_include_directories(metalloid_cli SYSTEM PRIVATE ${METALLOID_png_INCLUDE_DIR})

# Optimising CLI11 takes longer than it could ever save.
set_source_files_properties(command_line.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(metalloid_program main.cpp)
set_target_properties(metalloid_program PROPERTIES OUTPUT_NAME metalloid)
target_link_libraries(metalloid_program PRIVATE metalloid_cli)

metalloid_unite_sources()
