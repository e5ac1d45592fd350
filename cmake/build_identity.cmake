# Hashes of the project's files, taken at build time, so that no change to them
# can be served a stale kernel from the cache.

# Writes `output`: the `text`, with a hash in place of each @<pattern>,...@.
function(metalloid_hash_files output text)
  string(REGEX MATCHALL "@[^@]+@" patterns "${text}")
  string(REGEX MATCHALL "[^@,;]+" patterns "${patterns}")
  list(TRANSFORM patterns PREPEND ${PROJECT_SOURCE_DIR}/)
  file(GLOB files CONFIGURE_DEPENDS LIST_DIRECTORIES false ${patterns})
  string(MD5 name ${output})
  set(template ${CMAKE_CURRENT_BINARY_DIR}/${name}.in)
  file(GENERATE OUTPUT ${template} CONTENT "${text}")
  set(script ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_build_identity.cmake)
  cmake_path(GET output FILENAME name)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DTEMPLATE=${template}
      -DOUTPUT=${output} -P ${script}
    DEPENDS ${files} ${template} ${script}
    COMMENT "Hashing the sources for ${name}"
    VERBATIM)
endfunction()

# Defines `std::string_view metalloid::<function>()`, which `header` declares,
# as a hash of the files that match the patterns.
function(metalloid_build_identity target header function)
  list(JOIN ARGN "," patterns)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/${target}_identity.cpp)
  metalloid_hash_files(${output} "#include \"${header}\"

std::string_view metalloid::${function}() {
  return \"@${patterns}@\";
}
")
  target_sources(${target} PRIVATE ${output})
endfunction()
