# Each dependency is used as headers only, through a target metalloid_<name>.
# It comes from METALLOID_<name>_INCLUDE_DIR if that is set, else from an
# installed copy, else from a pinned download.
find_package(Threads REQUIRED)
include(FetchContent)

option(METALLOID_DOWNLOAD "Download dependencies that are not installed" ON)

# Sets `result` to the folder that holds the repository at the given tag.
function(metalloid_download result name repository tag debian_package)
  string(TOUPPER ${name} upper_name)
  set(url https://github.com/${repository}.git)
  set(failed TRUE)
  if(FETCHCONTENT_SOURCE_DIR_${upper_name}
      OR EXISTS ${FETCHCONTENT_BASE_DIR}/${name}-src/.git)
    set(failed FALSE)
  elseif(METALLOID_DOWNLOAD)
    # FetchContent's own failure would hide the remedy, so ask first.
    execute_process(COMMAND git ls-remote --exit-code ${url} ${tag}
      RESULT_VARIABLE failed OUTPUT_QUIET ERROR_QUIET TIMEOUT 30)
  endif()
  if(failed)
    message(FATAL_ERROR
      "${name} is not installed, and was not downloaded from ${url}. "
      "On Debian or Ubuntu: apt install ${debian_package}")
  endif()
  # The folder that does not exist keeps the download's own build out of ours.
  FetchContent_Declare(${name} GIT_REPOSITORY ${url} GIT_TAG ${tag}
    GIT_SHALLOW TRUE UPDATE_DISCONNECTED TRUE SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  set(${result} ${${name}_SOURCE_DIR} PARENT_SCOPE)
endfunction()

function(metalloid_header_dependency name)
  cmake_parse_arguments(PARSE_ARGV 1 arg ""
    "HEADER;PACKAGE;TARGET;REPOSITORY;TAG;FOLDER;DEBIAN" "")
  set(folders ${METALLOID_${name}_INCLUDE_DIR})
  if(NOT folders)
    find_package(${arg_PACKAGE} CONFIG QUIET)
    if(TARGET ${arg_TARGET})
      get_target_property(folders ${arg_TARGET} INTERFACE_INCLUDE_DIRECTORIES)
    endif()
  endif()
  if(NOT folders)
    # Some systems ship the headers with no CMake package.
    find_path(METALLOID_${name}_INCLUDE_DIR ${arg_HEADER})
    set(folders ${METALLOID_${name}_INCLUDE_DIR})
  endif()
  if(NOT folders)
    metalloid_download(root ${name} ${arg_REPOSITORY} ${arg_TAG} ${arg_DEBIAN})
    set(folders ${root}/${arg_FOLDER})
  endif()
  add_library(metalloid_${name} INTERFACE)
  target_include_directories(metalloid_${name} SYSTEM INTERFACE ${folders})
endfunction()

metalloid_header_dependency(fmt HEADER fmt/core.h
  PACKAGE fmt TARGET fmt::fmt DEBIAN libfmt-dev
  REPOSITORY fmtlib/fmt TAG 10.2.1 FOLDER include)
metalloid_header_dependency(json HEADER nlohmann/json.hpp
  PACKAGE nlohmann_json TARGET nlohmann_json::nlohmann_json
  DEBIAN nlohmann-json3-dev
  REPOSITORY nlohmann/json TAG v3.11.3 FOLDER include)
metalloid_header_dependency(xxhash HEADER xxhash.h
  PACKAGE xxHash TARGET xxHash::xxhash DEBIAN libxxhash-dev
  REPOSITORY Cyan4973/xxHash TAG v0.8.2 FOLDER .)
target_compile_definitions(metalloid_xxhash INTERFACE XXH_INLINE_ALL)

if(METALLOID_BUILD_CLI OR METALLOID_BUILD_BENCH)
  metalloid_header_dependency(cli11 HEADER CLI/CLI.hpp
    PACKAGE CLI11 TARGET CLI11::CLI11 DEBIAN libcli11-dev
    REPOSITORY CLIUtils/CLI11 TAG v2.4.2 FOLDER include)
endif()

if(METALLOID_BUILD_TESTS)
  set(root ${METALLOID_gtest_SOURCE_DIR})
  if(NOT root)
    find_package(GTest QUIET)
  endif()
  if(NOT TARGET GTest::gtest)
    if(NOT root)
      metalloid_download(root googletest google/googletest v1.14.0
        "libgtest-dev libgmock-dev")
    endif()
    set(INSTALL_GTEST OFF)
    add_subdirectory(${root} googletest EXCLUDE_FROM_ALL)
  endif()
endif()
