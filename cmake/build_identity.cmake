# metalloid_build_identity(<target> <folder>...) defines
# metalloid::backend::build_identity() as a hash of the folders' files, so that
# no change to them can be served a stale kernel from the cache.
function(metalloid_build_identity target)
  list(TRANSFORM ARGN REPLACE "(.+)" "${PROJECT_SOURCE_DIR}/\\1/*")
  file(GLOB_RECURSE files CONFIGURE_DEPENDS ${ARGN})
  list(FILTER files EXCLUDE REGEX "(\\.md|/\\.[^/]*)$")
  set(output ${CMAKE_CURRENT_BINARY_DIR}/build_identity.cpp)
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_build_identity.cmake)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=${output} -P ${script}
    DEPENDS ${files} ${script}
    COMMENT "Hashing the code that shapes a kernel"
    VERBATIM)
  target_sources(${target} PRIVATE ${output})
endfunction()
