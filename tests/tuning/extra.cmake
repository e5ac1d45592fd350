target_include_directories(test_tuning PRIVATE ${PROJECT_SOURCE_DIR})
