target_include_directories(test_runtime PRIVATE ${PROJECT_SOURCE_DIR})
