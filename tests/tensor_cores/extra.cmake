add_executable(print_ptx ${CMAKE_CURRENT_LIST_DIR}/print_ptx/main.cpp)
target_include_directories(print_ptx PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(print_ptx PRIVATE metalloid)
add_dependencies(test_tensor_cores print_ptx)
