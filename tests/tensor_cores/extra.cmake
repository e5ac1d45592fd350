add_executable(fuse_products ${CMAKE_CURRENT_LIST_DIR}/fuse/main.cpp)
target_include_directories(fuse_products PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(fuse_products PRIVATE metalloid)
add_dependencies(test_tensor_cores fuse_products)
