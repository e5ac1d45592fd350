# Finds the one LLVM that the compiler is written for. The front end replaces
# functions inside Clang, so no other version will do.
set(METALLOID_LLVM_ROOT "" CACHE PATH "The folder of LLVM 22, with Clang and LLD")
set(llvm_root "")
set(candidates ${METALLOID_LLVM_ROOT})
if(NOT candidates)
  set(candidates /usr/lib/llvm-22 /opt/homebrew/opt/llvm@22 /usr/local/opt/llvm@22)
endif()
foreach(folder IN LISTS candidates)
  set(version "")
  if(EXISTS ${folder}/include/llvm/Config/llvm-config.h)
    file(STRINGS ${folder}/include/llvm/Config/llvm-config.h version
      REGEX "define LLVM_VERSION_MAJOR 22$")
  endif()
  if(version AND EXISTS ${folder}/lib/libclangSema.a
      AND EXISTS ${folder}/lib/liblldELF.a AND EXISTS ${folder}/bin/clang++)
    set(llvm_root ${folder})
    break()
  endif()
endforeach()
if(NOT llvm_root)
  message(FATAL_ERROR "LLVM 22, with Clang and LLD, is not in ${candidates}. "
    "On Debian or Ubuntu: apt install clang-22 libclang-22-dev llvm-22-dev "
    "lld-22 liblld-22-dev libpolly-22-dev libzstd-dev zlib1g-dev. "
    "If it is elsewhere, set METALLOID_LLVM_ROOT.")
endif()

add_library(metalloid_llvm INTERFACE)
target_include_directories(metalloid_llvm SYSTEM INTERFACE ${llvm_root}/include)
file(GLOB archives ${llvm_root}/lib/libclang[A-Z]*.a ${llvm_root}/lib/liblld*.a
  ${llvm_root}/lib/libLLVM*.a ${llvm_root}/lib/libPolly*.a)
# LLD and Apple's linker take archives in any order, and LLD is quick.
target_link_libraries(metalloid_llvm INTERFACE ${archives} z zstd)
if(APPLE)
  target_link_options(metalloid_llvm INTERFACE LINKER:-dead_strip)
else()
  # A program at a fixed address starts without relocating its tables.
  target_link_options(metalloid_llvm INTERFACE
    -B${llvm_root}/bin -fuse-ld=lld -no-pie LINKER:--gc-sections)
endif()
