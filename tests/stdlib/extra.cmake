target_compile_definitions(test_stdlib PRIVATE
  METALLOID_PREPROCESSOR="${CMAKE_CXX_COMPILER}")
