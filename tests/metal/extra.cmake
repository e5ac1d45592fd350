# The double stands in for libobjc, Metal and CoreGraphics, under their own file
# names. Its objc_msgSend relies on the calling convention of x86-64.
if(APPLE OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set_target_properties(test_metal PROPERTIES EXCLUDE_FROM_ALL ON)
  set_tests_properties(metal PROPERTIES DISABLED ON)
  return()
endif()

set(double_folder ${PROJECT_BINARY_DIR}/metal-double)
add_library(metal_double SHARED metal/double/commands.cpp
  metal/double/compiler.cpp metal/double/execute.cpp metal/double/runtime.cpp
  metal/double/textures.cpp)
target_include_directories(metal_double PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(metal_double PRIVATE metalloid_test_helpers)
# It has its own copy of the library, which the program's must not replace.
target_link_options(metal_double PRIVATE
  LINKER:--exclude-libs,ALL LINKER:-Bsymbolic)
add_library(metal_double_graphics MODULE metal/double/graphics.cpp)
target_link_libraries(metal_double_graphics PRIVATE metal_double)
set_target_properties(metal_double PROPERTIES OUTPUT_NAME Metal)
set_target_properties(metal_double_graphics PROPERTIES OUTPUT_NAME CoreGraphics)
set_target_properties(metal_double metal_double_graphics PROPERTIES
  PREFIX "" SUFFIX "" LIBRARY_OUTPUT_DIRECTORY ${double_folder})
file(MAKE_DIRECTORY ${double_folder})
file(CREATE_LINK Metal ${double_folder}/libobjc.A.dylib SYMBOLIC)

target_link_libraries(test_metal PRIVATE metal_double)
add_dependencies(test_metal metal_double_graphics)
# A sanitizer's dlopen does not search the program's own run path.
set_tests_properties(metal PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${double_folder})

# The other suites, through the Metal back end. Full sizes are for real GPUs.
foreach(suite behaviour ops)
  add_test(NAME ${suite}_metal
    COMMAND test_${suite} --gtest_filter=*/metal:-*Slow*
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  set_tests_properties(${suite}_metal PROPERTIES LABELS slow
    ENVIRONMENT LD_LIBRARY_PATH=${double_folder}
    FAIL_REGULAR_EXPRESSION "has no metal device;Running 0 tests")
endforeach()
