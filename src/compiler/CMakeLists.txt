# The compiler program, and the files that it reads from its own folder.
include(${PROJECT_SOURCE_DIR}/cmake/intercepts.cmake)
include(${PROJECT_SOURCE_DIR}/cmake/llvm.cmake)
set(folder ${PROJECT_BINARY_DIR}/libexec/metalloid)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  *.cpp)
list(FILTER sources INCLUDE REGEX "/")
add_executable(metalloid_compiler_program ${sources} entry.cpp intervals.cpp
  variant.cpp)
set_target_properties(metalloid_compiler_program PROPERTIES
  OUTPUT_NAME metalloid-compiler RUNTIME_OUTPUT_DIRECTORY ${folder})
target_include_directories(metalloid_compiler_program PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(metalloid_compiler_program PRIVATE
  metalloid_base metalloid_json metalloid_llvm Threads::Threads ${CMAKE_DL_LIBS})
# LLVM's headers are slow to optimise. But LLVM calls our copies of its inline
# functions, so -O0 would slow every compile.
target_compile_options(metalloid_compiler_program PRIVATE -O1)
# g++ sees a null source in Clang's lazy pointers, on a path that is never taken.
target_compile_options(metalloid_compiler_program PRIVATE
  $<$<CXX_COMPILER_ID:GNU>:-Wno-nonnull>)
# The intercepted functions' originals are C++, under names that are not mangled.
target_compile_options(metalloid_compiler_program PRIVATE
  $<$<CXX_COMPILER_ID:AppleClang,Clang>:-Wno-return-type-c-linkage>)
metalloid_embed(metalloid_compiler_program prelude_files ${PROJECT_SOURCE_DIR}/prelude)
metalloid_intercept(metalloid_compiler_program
  ${CMAKE_CURRENT_SOURCE_DIR}/frontend/intercepts/symbols.txt)

# The library reads this in place of running the program.
file(TIMESTAMP ${llvm_root}/lib/libclangSema.a llvm_date UTC)
metalloid_hash_files(${folder}/identity "@${protocol_files}@ ${llvm_date} \
@src/base/*,src/compiler/*,src/compiler/*/*,src/compiler/*/*/*,prelude/*,prelude/*/*,prelude/*/*/*@")
set(resources ${folder}/identity)
foreach(math safe fast)
  add_custom_command(
    OUTPUT ${folder}/${math}.pch
    COMMAND metalloid_compiler_program --precompile ${math}
    DEPENDS metalloid_compiler_program
    COMMENT "Precompiling the standard library for ${math} math"
    VERBATIM)
  list(APPEND resources ${folder}/${math}.pch)
endforeach()

# Each prelude/<target>/<name>.cpp becomes <target>/<name>.bc. The triple gives
# its functions the types that a neutral module calls them with.
file(GLOB runtimes CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/prelude
  ${PROJECT_SOURCE_DIR}/prelude/*/*.cpp)
foreach(runtime IN LISTS runtimes)
  cmake_path(REPLACE_EXTENSION runtime bc OUTPUT_VARIABLE bitcode)
  cmake_path(GET runtime PARENT_PATH target)
  file(MAKE_DIRECTORY ${folder}/${target} ${CMAKE_CURRENT_BINARY_DIR}/${target})
  add_custom_command(
    OUTPUT ${folder}/${bitcode}
    COMMAND ${llvm_root}/bin/clang++ --target=nvptx64-nvidia-cuda -march=sm_80
      -Xclang -target-feature -Xclang +ptx75 -std=c++20 -O2 -Wall -Wextra
      -nostdinc -nogpulib -ffreestanding -fno-exceptions -fno-rtti -fwrapv
      -fno-strict-aliasing -ffp-contract=on -fconvergent-functions
      -I${PROJECT_SOURCE_DIR}/prelude -emit-llvm -MD -MF ${bitcode}.d
      -c ${PROJECT_SOURCE_DIR}/prelude/${runtime} -o ${folder}/${bitcode}
    DEPENDS ${PROJECT_SOURCE_DIR}/prelude/${runtime}
    DEPFILE ${bitcode}.d
    COMMENT "Compiling prelude/${runtime}"
    VERBATIM)
  list(APPEND resources ${folder}/${bitcode})
endforeach()

add_custom_target(metalloid_compiler_files ALL DEPENDS ${resources})
# The precompiled headers are made by running the program.
if(NOT CMAKE_CROSSCOMPILING)
  add_dependencies(metalloid metalloid_compiler_files)
endif()

# Installs the program with the files that it reads.
function(metalloid_install_compiler destination)
  install(TARGETS metalloid_compiler_program DESTINATION ${destination})
  install(DIRECTORY ${PROJECT_BINARY_DIR}/libexec/metalloid/
    DESTINATION ${destination} PATTERN metalloid-compiler EXCLUDE)
endfunction()

metalloid_unite_sources()
