# What the programs share: the workloads, our side of them, OpenCL and the timing.
add_library(metalloid_bench STATIC workloads.cpp runner.cpp opencl_device.cpp report.cpp timing.cpp)
target_include_directories(metalloid_bench
  PUBLIC ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(metalloid_bench PUBLIC metalloid metalloid_fmt Threads::Threads)
target_compile_options(metalloid_bench PRIVATE -O2)
metalloid_embed(metalloid_bench bench_kernel_files ${CMAKE_CURRENT_SOURCE_DIR}/kernels)
metalloid_embed(metalloid_bench bench_opencl_files ${CMAKE_CURRENT_SOURCE_DIR}/opencl)

add_executable(bench_kernels main.cpp comparison.cpp cpu_comparison.cpp cuda_peer.cpp)
target_link_libraries(bench_kernels PRIVATE metalloid_bench metalloid_cli11)
metalloid_embed(bench_kernels bench_cuda_files ${CMAKE_CURRENT_SOURCE_DIR}/cuda)
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS -O0)

add_executable(bench_group_sizes group_sizes/main.cpp group_sizes/problems.cpp)
target_link_libraries(bench_group_sizes PRIVATE metalloid_bench)

add_executable(bench_guards guards/main.cpp)
target_link_libraries(bench_guards PRIVATE metalloid_bench)

add_executable(bench_scaling scaling/main.cpp)
target_link_libraries(bench_scaling PRIVATE metalloid_bench)

add_executable(bench_compile_time compile_time/main.cpp)
target_link_libraries(bench_compile_time PRIVATE metalloid_bench)
metalloid_embed(bench_compile_time compile_peer_files
  ${CMAKE_CURRENT_SOURCE_DIR}/compile_time/peers)

add_executable(bench_growth growth/main.cpp growth/shapes.cpp)
target_link_libraries(bench_growth PRIVATE metalloid_bench)

metalloid_unite_sources()
