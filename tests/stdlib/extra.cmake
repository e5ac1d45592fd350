target_compile_definitions(test_stdlib PRIVATE
  METALLOID_CLANG="${llvm_root}/bin/clang++")
