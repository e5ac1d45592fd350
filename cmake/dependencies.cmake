# Each dependency is used as headers only, through a target metalloid_<name>.
find_package(Threads REQUIRED)

function(metalloid_header_dependency name header)
  find_path(METALLOID_${name}_INCLUDE_DIR ${header} REQUIRED)
  add_library(metalloid_${name} INTERFACE)
  target_include_directories(metalloid_${name} SYSTEM
    INTERFACE ${METALLOID_${name}_INCLUDE_DIR})
endfunction()

metalloid_header_dependency(fmt fmt/core.h)
metalloid_header_dependency(cli11 CLI/CLI.hpp)
metalloid_header_dependency(json nlohmann/json.hpp)
metalloid_header_dependency(xxhash xxhash.h)
target_compile_definitions(metalloid_xxhash INTERFACE XXH_INLINE_ALL)
