add_library(metalloid)
add_library(metalloid::metalloid ALIAS metalloid)
target_compile_features(metalloid PUBLIC cxx_std_20)
target_include_directories(metalloid PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(metalloid PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

# metalloid_layer(<folder> <what it may use>...) makes the target
# metalloid_<folder> from the folder's sources, and adds it to the library.
function(metalloid_layer folder)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  # What sees LLVM is a program of its own.
  list(FILTER sources EXCLUDE REGEX "/src/compiler/[a-z]+/")
  if(NOT sources)
    add_library(metalloid_${folder} INTERFACE)
    return()
  endif()
  add_library(metalloid_${folder} OBJECT ${sources})
  target_include_directories(metalloid_${folder}
    PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src)
  list(TRANSFORM ARGN PREPEND metalloid_)
  target_link_libraries(metalloid_${folder} PUBLIC ${ARGN})
  target_sources(metalloid PRIVATE $<TARGET_OBJECTS:metalloid_${folder}>)
endfunction()

metalloid_layer(base fmt json xxhash)
target_compile_definitions(metalloid_base
  PRIVATE METALLOID_VERSION="${PROJECT_VERSION}")
# It changes what fmt's headers mean.
set_source_files_properties(base/format.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

metalloid_layer(plan base json)
metalloid_embed(metalloid_plan profile_files ${PROJECT_SOURCE_DIR}/profiles)
metalloid_layer(cache base json)
metalloid_layer(compiler cache)
set(protocol_files src/compiler/*.h)
metalloid_build_identity(metalloid_compiler compiler/installation.h
  msl::protocol_identity ${protocol_files})
# A wheel is built and installed in temporary folders, where it must not look.
set(install_prefix "")
set(build_folder "")
if(NOT SKBUILD)
  set(install_prefix ${CMAKE_INSTALL_PREFIX})
  set(build_folder ${PROJECT_BINARY_DIR})
endif()
set_source_files_properties(compiler/installation.cpp PROPERTIES COMPILE_DEFINITIONS
  "METALLOID_INSTALL_PREFIX=\"${install_prefix}\";METALLOID_BUILD_FOLDER=\"${build_folder}\"")
metalloid_layer(backend compiler plan cache)
metalloid_build_identity(metalloid_backend backend/build_identity.h
  backend::build_identity src/backend/* src/backend/*/* src/backend/*/*/*
  src/check/* src/check/*/* src/check/*/*/*)
# The host shares the layout of a launch with prelude/.
target_include_directories(metalloid_backend PRIVATE ${PROJECT_SOURCE_DIR})
metalloid_layer(check backend json)
target_include_directories(metalloid_check PUBLIC ${PROJECT_SOURCE_DIR})
# Its hooks run at every access of a checked kernel.
target_compile_options(metalloid_check PRIVATE -fno-semantic-interposition)
set_source_files_properties(check/monitor/monitor.cpp check/monitor/memory/races.cpp
  PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
metalloid_layer(runtime backend check)

metalloid_layer(ops fmt)
metalloid_embed(metalloid_ops operation_kernels ${PROJECT_SOURCE_DIR}/kernels)

# A shared library, so that a caller needs no C++ compiler or linker. It shows
# only the C functions.
add_library(metalloid_c SHARED c/metalloid_c.cpp)
add_library(metalloid::c ALIAS metalloid_c)
target_include_directories(metalloid_c PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(metalloid_c PRIVATE metalloid)
set_target_properties(metalloid_c PROPERTIES EXPORT_NAME c SOVERSION 0)
if(APPLE)
  target_link_options(metalloid_c PRIVATE "LINKER:-exported_symbol,_metalloid_*")
else()
  # The CPU's threads and the fork handlers outlive a dlclose.
  target_link_options(metalloid_c PRIVATE LINKER:-z,nodelete
    LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/c/exports.map)
endif()

if(METALLOID_BUILD_COMPILER)
  add_subdirectory(compiler)
endif()

metalloid_unite_sources()
