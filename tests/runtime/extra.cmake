target_include_directories(test_runtime PRIVATE ${PROJECT_SOURCE_DIR})

# These measure or fill a GPU's memory, so no other test may be using it.
set(needs_the_gpu_alone "LongRuns*/cuda:GpuFailures*")
set_tests_properties(runtime PROPERTIES
  ENVIRONMENT GTEST_FILTER=-${needs_the_gpu_alone})
add_test(NAME runtime_alone
  COMMAND test_runtime --gtest_filter=${needs_the_gpu_alone})
set_tests_properties(runtime_alone PROPERTIES RUN_SERIAL ON)

if(TARGET metal_double)
  add_test(NAME runtime_metal
    COMMAND test_runtime --gtest_filter=LongRuns*/metal:-*Slow*)
  set_tests_properties(runtime_metal PROPERTIES
    ENVIRONMENT LD_LIBRARY_PATH=${double_folder}
    FAIL_REGULAR_EXPRESSION "has no metal device;Running 0 tests")
endif()
