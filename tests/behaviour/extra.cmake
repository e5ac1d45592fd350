# The same tests and references, with the CPU's loop pass off.
add_test(NAME behaviour_plain COMMAND test_behaviour
  --gtest_filter=CpuPass*/cpu:Random*/cpu:Cooperation*/cpu:Divergence*/cpu
  WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(behaviour_plain PROPERTIES
  ENVIRONMENT METALLOID_CPU_PASS=0 LABELS slow)
