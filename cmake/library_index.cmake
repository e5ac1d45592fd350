# metalloid_library_index(<target>) defines msl::built_library_index() in the
# target. A cross build cannot run the front end, and leaves the index empty.
function(metalloid_library_index target)
  set(output ${CMAKE_CURRENT_BINARY_DIR}/built_library_index.cpp)
  if(CMAKE_CROSSCOMPILING)
    file(CONFIGURE OUTPUT ${output} CONTENT "#include \"msl/library_index.h\"
std::string_view metalloid::msl::built_library_index() { return {}; }
")
  else()
    add_executable(write_library_index
      ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/write_library_index.cpp)
    set_target_properties(write_library_index PROPERTIES
      RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    target_link_libraries(write_library_index PRIVATE
      metalloid_msl metalloid_base Threads::Threads ${CMAKE_DL_LIBS})
    add_custom_command(
      OUTPUT ${output}
      COMMAND write_library_index ${output}
      DEPENDS write_library_index
      COMMENT "Indexing the standard library"
      VERBATIM)
  endif()
  target_sources(${target} PRIVATE ${output})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/src)
endfunction()
