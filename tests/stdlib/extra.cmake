# The census reads the library with its macros expanded.
set(expanded ${CMAKE_CURRENT_BINARY_DIR}/stdlib_expanded.txt)
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/prelude/metal/*.h)
add_custom_command(
  OUTPUT ${expanded}
  COMMAND ${llvm_root}/bin/clang++ -E -P -undef -nostdinc -x c++
    ${PROJECT_SOURCE_DIR}/prelude/metal/stdlib.h -o ${expanded}
  DEPENDS ${headers}
  VERBATIM)
target_sources(test_stdlib PRIVATE ${expanded})
target_compile_definitions(test_stdlib PRIVATE
  METALLOID_EXPANDED_LIBRARY="${expanded}")
