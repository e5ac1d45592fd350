add_executable(cache_probe ${CMAKE_CURRENT_LIST_DIR}/probe/main.cpp)
target_link_libraries(cache_probe PRIVATE metalloid)
add_dependencies(test_cache cache_probe)
