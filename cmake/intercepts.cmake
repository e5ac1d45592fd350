# metalloid_intercept(<target> <table>) lets the target define functions of
# Clang and LLVM anew. A row of the table is "archive member name symbol". The
# member is linked with that symbol renamed to original_<name>, so every other
# member calls ours. It needs no help from the linker.
function(metalloid_intercept target table)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/intercepted)
  file(MAKE_DIRECTORY ${folder})
  set(prefix "")
  if(APPLE)
    set(prefix _)
  endif()
  file(STRINGS ${table} rows REGEX "^[^#]")
  set(members "")
  foreach(row IN LISTS rows)
    separate_arguments(row UNIX_COMMAND "${row}")
    list(POP_FRONT row archive member name symbol)
    list(APPEND members ${member})
    set(${member}_archive ${llvm_root}/lib/lib${archive}.a)
    list(APPEND ${member}_renames
      --redefine-sym ${prefix}${symbol}=${prefix}original_${name})
  endforeach()
  list(REMOVE_DUPLICATES members)
  foreach(member IN LISTS members)
    set(object ${folder}/${member}.cpp.o)
    add_custom_command(
      OUTPUT ${object}
      COMMAND ${llvm_root}/bin/llvm-ar x ${${member}_archive} ${member}.cpp.o
      COMMAND ${llvm_root}/bin/llvm-objcopy ${${member}_renames} ${object}
      DEPENDS ${${member}_archive}
      WORKING_DIRECTORY ${folder}
      COMMENT "Intercepting functions of ${member}"
      VERBATIM)
    target_sources(${target} PRIVATE ${object})
  endforeach()
endfunction()
