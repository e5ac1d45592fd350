# Each folder with *_test.cpp files is one test program, bin/test_<folder>.
# Helpers that several of them share are in support/.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(metalloid_test_helpers STATIC ${support_sources})
target_include_directories(metalloid_test_helpers
  PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(metalloid_test_helpers PUBLIC
  metalloid metalloid_fmt metalloid_json GTest::gtest)
target_compile_options(metalloid_test_helpers PRIVATE -O2)
set_source_files_properties(support/main.cpp PROPERTIES COMPILE_DEFINITIONS
  METALLOID_TEST_CACHE_DIR="${PROJECT_BINARY_DIR}/kernel-cache")

# Test code is not what is being timed, and builds much faster unoptimised.
add_compile_options(-O0)

file(GLOB test_files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  */*_test.cpp)
list(TRANSFORM test_files REPLACE "/.*" "" OUTPUT_VARIABLE folders)
list(REMOVE_DUPLICATES folders)
foreach(folder IN LISTS folders)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  add_executable(test_${folder} ${sources})
  target_link_libraries(test_${folder} PRIVATE metalloid_test_helpers)
  add_test(NAME ${folder} COMMAND test_${folder}
    WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
  include(${folder}/extra.cmake OPTIONAL)
endforeach()

# The fuzzers are a project of their own. This gives clang-tidy their commands.
file(GLOB fuzzers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/fuzz/*.cpp)
add_library(fuzzer_files OBJECT EXCLUDE_FROM_ALL ${fuzzers})
target_include_directories(fuzzer_files PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(fuzzer_files PRIVATE metalloid_test_helpers metalloid_xxhash)

enable_language(C)
add_executable(test_c c/interface_test.c)
target_link_libraries(test_c PRIVATE metalloid::c)
target_compile_options(test_c PRIVATE -Wall -Wextra -pedantic-errors)
set_target_properties(test_c PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
add_test(NAME c COMMAND test_c)
set_tests_properties(c PROPERTIES
  ENVIRONMENT METALLOID_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache)

metalloid_unite_sources()
