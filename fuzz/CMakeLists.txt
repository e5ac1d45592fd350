# A project of its own, since it needs Clang and builds only the parsers.
cmake_minimum_required(VERSION 3.22)
project(metalloid_fuzz LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
cmake_path(GET PROJECT_SOURCE_DIR PARENT_PATH root)
include(${root}/cmake/dependencies.cmake)

include_directories(${root} ${root}/include ${root}/src)
link_libraries(metalloid_fmt metalloid_json metalloid_xxhash)
add_compile_options(-O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
  -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=fuzzer,address,undefined)

set(sources dtype files format hash log numbers numerals text_encoding)
list(TRANSFORM sources REPLACE ".+" "${root}/src/base/\\0.cpp")
add_library(base STATIC ${sources})

add_library(harness OBJECT harness.cpp)

file(GLOB sources CONFIGURE_DEPENDS ${root}/cli/npy*.cpp)
add_executable(fuzz_npy npy.cpp ${sources})
target_link_libraries(fuzz_npy harness base)

file(GLOB sources CONFIGURE_DEPENDS ${root}/src/cache/*.cpp)
add_executable(fuzz_cache cache.cpp ${sources})
target_link_libraries(fuzz_cache harness base)
