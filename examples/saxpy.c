#include <metalloid/metalloid_c.h>
#include <stdio.h>

static const char source[] =
    "kernel void saxpy(device float* y, device const float* x,\n"
    "                  constant float& a, uint i [[thread_position_in_grid]]) "
    "{\n"
    "  y[i] += a * x[i];\n"
    "}\n";

int main(void) {
  float x[] = {1, 2, 3};
  float y[] = {10, 10, 10};
  metalloid_device* device = NULL;
  metalloid_library* library = NULL;
  metalloid_kernel* kernel = NULL;
  metalloid_buffer* xs = NULL;
  metalloid_buffer* ys = NULL;

  /* Success is 0, so each chain stops at the first failure. */
  bool failed = metalloid_open("cpu", &device) ||
                metalloid_compile(device, source, NULL, &library) ||
                metalloid_get_kernel(library, "saxpy", NULL, 0, &kernel) ||
                metalloid_wrap(device, x, "float32", 3, false, &xs) ||
                metalloid_wrap(device, y, "float32", 3, true, &ys);

  const metalloid_grid grid = {
      .unit = METALLOID_THREADS, .axes = 1, .size = {3}};
  const metalloid_argument arguments[] = {metalloid_buffer_argument(ys),
                                          metalloid_buffer_argument(xs),
                                          metalloid_real_argument(2)};
  failed = failed || metalloid_launch(kernel, &grid, arguments, 3) ||
           metalloid_wait(device);
  if (failed) {
    fprintf(stderr, "%s\n", metalloid_last_error());
  } else {
    printf("%g %g %g\n", y[0], y[1], y[2]);
  }

  metalloid_release_buffer(ys);
  metalloid_release_buffer(xs);
  metalloid_release_kernel(kernel);
  metalloid_release_library(library);
  metalloid_release_device(device);
  return failed;
}
