# Finds the one LLVM that the compiler is written for, and makes the target
# metalloid_llvm. The front end replaces functions inside Clang, so no other
# version will do. scripts/provision.sh looks for the same files.
set(METALLOID_LLVM_ROOT "$ENV{METALLOID_LLVM_ROOT}" CACHE PATH
  "The folder of LLVM 22, with Clang and LLD")

function(metalloid_refuse_llvm cause)
  message(FATAL_ERROR "Metalloid needs LLVM 22 with Clang and LLD, but ${cause}. "
    "On Debian: apt install clang-22 libclang-22-dev llvm-22-dev "
    "liblld-22-dev. On a Mac: brew install llvm@22 lld@22. "
    "https://apt.llvm.org has it for Ubuntu. "
    "If it is in another folder, set METALLOID_LLVM_ROOT.")
endfunction()

set(llvm_root ${METALLOID_LLVM_ROOT})
if(NOT llvm_root AND NOT CMAKE_HOST_APPLE)
  set(llvm_root /usr/lib/llvm-22)
elseif(NOT llvm_root)
  execute_process(COMMAND brew --prefix llvm@22
    OUTPUT_VARIABLE llvm_root OUTPUT_STRIP_TRAILING_WHITESPACE)
endif()

foreach(file include/llvm/Config/llvm-config.h include/clang/Sema/Sema.h
    lib/libLLVMCore.a lib/libclangSema.a bin/clang++ bin/llvm-objcopy)
  if(NOT EXISTS ${llvm_root}/${file})
    metalloid_refuse_llvm("there is no ${llvm_root}/${file}")
  endif()
endforeach()
file(STRINGS ${llvm_root}/include/llvm/Config/llvm-config.h version
  REGEX "define LLVM_VERSION_MAJOR 22$")
if(NOT version)
  metalloid_refuse_llvm("${llvm_root} holds another version")
endif()

# Homebrew keeps LLD in a folder of its own.
set(lld_root ${llvm_root})
if(EXISTS ${llvm_root}/../lld@22)
  set(lld_root ${llvm_root}/../lld@22)
endif()
if(NOT EXISTS ${lld_root}/include/lld/Common/Driver.h)
  metalloid_refuse_llvm("there is no ${lld_root}/include/lld")
endif()

add_library(metalloid_llvm INTERFACE)
target_include_directories(metalloid_llvm SYSTEM INTERFACE
  ${llvm_root}/include ${lld_root}/include)

# Only the members that are used get linked. LLD and Apple's linker take
# archives in any order.
set(clang_archives APINotes AST ASTMatchers Analysis AnalysisLifetimeSafety
  Basic CodeGen Driver Edit Frontend Lex Options Parse Sema Serialization Support)
list(TRANSFORM clang_archives REPLACE ".+" "${llvm_root}/lib/libclang\\0.a")
file(GLOB other_archives
  ${lld_root}/lib/liblld[CEM]*.a ${lld_root}/lib/liblld[CEM]*.dylib
  ${llvm_root}/lib/libLLVM*.a)
target_link_libraries(metalloid_llvm INTERFACE ${clang_archives} ${other_archives})

# Their archives come first, so that a wheel needs neither on the system.
foreach(name z zstd)
  find_library(METALLOID_${name}_LIBRARY NAMES lib${name}.a ${name}
    HINTS ${llvm_root}/lib)
  if(METALLOID_${name}_LIBRARY)
    target_link_libraries(metalloid_llvm INTERFACE ${METALLOID_${name}_LIBRARY})
  endif()
endforeach()

if(APPLE)
  target_link_options(metalloid_llvm INTERFACE LINKER:-dead_strip)
else()
  # A program at a fixed address starts without relocating its tables.
  target_link_options(metalloid_llvm INTERFACE
    -B${lld_root}/bin -fuse-ld=lld -no-pie LINKER:--gc-sections)
endif()

# For tests/passes.
find_program(METALLOID_FILECHECK FileCheck HINTS ${llvm_root}/bin)
