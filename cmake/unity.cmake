# Most of a file's compile time goes to the headers and templates that its
# neighbours use too, so the files of a folder are compiled together.
#
# CMake's own UNITY_BUILD would break whenever two files had a private name in
# common, leave clang-tidy with no command for a file, and write paths that keep
# ccache from serving a second checkout.
#
# One rule remains: a private name must not hide one from a header that the
# folder's other files use.

# Sets `result` to a "name=meaning" for each name in the file's anonymous
# namespace. clang-format starts their declarations in the first column. Only an
# alias can mean the same in two files.
function(metalloid_private_names result source)
  file(READ ${source} text)
  string(REGEX MATCH "\nnamespace {\n.*\n}  // namespace\n" text "${text}")
  string(REGEX REPLACE "\\[\\[[a-z_:]*\\]\\] " "" text "${text}")
  string(REGEX MATCHALL
    "\n(using|namespace) [^\n{;[]*|\n[a-zA-Z][^\n=({;[]*" heads "${text}")
  list(FILTER heads EXCLUDE REGEX
    "^\n(template |kernel |using namespace |namespace $|[A-Z_]+$)")
  set(names "")
  foreach(head IN LISTS heads)
    string(STRIP "${head}" head)
    set(meaning ${source})
    if(head MATCHES "^(using|namespace) ")
      set(meaning "${head}")
    endif()
    string(REGEX REPLACE " (=|:|final)( .*)?$" "" head "${head}")
    if(head MATCHES "[a-zA-Z0-9_]+$")
      list(APPEND names "${CMAKE_MATCH_0}=${meaning}")
    endif()
  endforeach()
  set(${result} "${names}" PARENT_SCOPE)
endfunction()

# Sets `result` to whether one of `names` has another meaning among `known`.
function(metalloid_names_clash result names known)
  set(${result} FALSE PARENT_SCOPE)
  foreach(entry IN LISTS names)
    string(REGEX MATCH "^[^=]*=" name "${entry}")
    if(";${known}" MATCHES ";${name}" AND NOT entry IN_LIST known)
      set(${result} TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# A generated file, or one with settings of its own, is compiled alone.
function(metalloid_may_unite result source)
  set(${result} FALSE PARENT_SCOPE)
  foreach(property
      GENERATED SKIP_UNITY_BUILD_INCLUSION COMPILE_OPTIONS COMPILE_DEFINITIONS)
    get_property(value SOURCE ${source} PROPERTY ${property})
    if(value)
      return()
    endif()
  endforeach()
  cmake_path(IS_PREFIX CMAKE_CURRENT_SOURCE_DIR ${source} NORMALIZE is_ours)
  if(is_ours AND source MATCHES "\\.cpp$")
    set(${result} TRUE PARENT_SCOPE)
  endif()
endfunction()

# A target that nothing builds. It puts a command for each of the files in
# compile_commands.json, for clang-tidy and editors.
function(metalloid_list_commands target)
  add_library(${target}_commands OBJECT EXCLUDE_FROM_ALL ${ARGN})
  foreach(property
      INCLUDE_DIRECTORIES COMPILE_DEFINITIONS COMPILE_OPTIONS LINK_LIBRARIES)
    get_property(value TARGET ${target} PROPERTY ${property})
    set_property(TARGET ${target}_commands PROPERTY ${property} ${value})
  endforeach()
endfunction()

# Each file joins the first unit of its folder with which it has no clash.
function(metalloid_unite target)
  get_property(given TARGET ${target} PROPERTY SOURCES)
  set(sources "")
  set(units "")
  foreach(entry IN LISTS given)
    cmake_path(ABSOLUTE_PATH entry OUTPUT_VARIABLE source)
    metalloid_may_unite(may_unite ${source})
    if(NOT may_unite)
      list(APPEND sources ${entry})
      continue()
    endif()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
    metalloid_private_names(names ${source})
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    cmake_path(GET path PARENT_PATH folder)
    set(number 0)
    set(clashes TRUE)
    while(clashes)
      math(EXPR number "${number} + 1")
      string(MAKE_C_IDENTIFIER ${folder}_${number} unit)
      metalloid_names_clash(clashes "${names}" "${${unit}_names}")
    endwhile()
    list(APPEND ${unit}_names ${names})
    list(APPEND ${unit}_paths ${path})
    list(APPEND units ${unit})
  endforeach()

  list(REMOVE_DUPLICATES units)
  set(united "")
  foreach(unit IN LISTS units)
    set(paths ${${unit}_paths})
    list(TRANSFORM paths PREPEND ${PROJECT_SOURCE_DIR}/ OUTPUT_VARIABLE files)
    list(LENGTH paths count)
    if(count EQUAL 1)
      list(APPEND sources ${files})
      continue()
    endif()
    list(TRANSFORM paths REPLACE "(.+)" "#include \"\\1\"\n")
    list(JOIN paths "" text)
    set(output ${CMAKE_CURRENT_BINARY_DIR}/${target}_units/${unit}.cpp)
    file(CONFIGURE OUTPUT ${output} CONTENT "${text}" @ONLY)
    # g++ takes an included file for a header, where private types are suspect.
    set_source_files_properties(${output} PROPERTIES
      INCLUDE_DIRECTORIES ${PROJECT_SOURCE_DIR}
      COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
    list(APPEND sources ${output})
    list(APPEND united ${files})
  endforeach()
  if(united)
    set_property(TARGET ${target} PROPERTY SOURCES ${sources})
    metalloid_list_commands(${target} ${united})
  endif()
endfunction()

# Call it last in a CMakeLists.txt, for the targets that the file has made.
function(metalloid_unite_sources)
  if(METALLOID_UNITY_BUILD)
    get_directory_property(targets BUILDSYSTEM_TARGETS)
    foreach(target IN LISTS targets)
      metalloid_unite(${target})
    endforeach()
  endif()
endfunction()
