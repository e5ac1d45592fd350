/* Uses the C interface on the device named by the argument, or the best one. */
#include <math.h>
#include <metalloid/metalloid_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) check(condition, #condition, __LINE__)
#define OK(call) CHECK((call) == METALLOID_OK)
#define FAILS(call, status, words) \
  CHECK((call) == (status) && strstr(metalloid_last_error(), words) != NULL)

enum { rows = 7, columns = 100, count = rows * columns };

static const char source[] =
    "#include <metal_stdlib>\n"
    "using namespace metal;\n"
    "struct Line { float slope; int offset; };\n"
    "constant int2 weights [[function_constant(0)]];\n"
    "kernel void affine(device float* y, device const float* x,\n"
    "                   constant Line& line, constant float& extra,\n"
    "                   constant uint& width, uint2 at "
    "[[thread_position_in_grid]]) {\n"
    "  const uint i = at.y * width + at.x;\n"
    "  y[i] = line.slope * x[i] + line.offset + extra + BONUS + ONE;\n"
    "}\n"
    "kernel void row_sums(device float* sums, device const float* x,\n"
    "                     constant int& base, threadgroup float* row "
    "[[threadgroup(1)]],\n"
    "                     uint group [[threadgroup_position_in_grid]],\n"
    "                     uint i [[thread_position_in_threadgroup]],\n"
    "                     uint size [[threads_per_threadgroup]]) {\n"
    "  row[i] = x[group * size + i];\n"
    "  threadgroup_barrier(mem_flags::mem_threadgroup);\n"
    "  if (i != 0) return;\n"
    "  float sum = base;\n"
    "  for (uint k = 0; k < size; ++k) sum += row[k] * weights[k % 2];\n"
    "  sums[group] = sum;\n"
    "}\n"
    "kernel void broken(device float* y) { y[0] = absent; }\n";

static metalloid_device* device;
static metalloid_library* library;
static metalloid_buffer* input;
static float x[count];
static int checks;

static void check(bool holds, const char* text, int line) {
  ++checks;
  if (!holds) {
    fprintf(stderr, "Line %d: %s\nThe last error: %s\n", line, text,
            metalloid_last_error());
    exit(1);
  }
}

static metalloid_buffer* poisoned(size_t length) {
  float values[count];
  metalloid_buffer* buffer = NULL;
  memset(values, 0xff, sizeof values);
  OK(metalloid_allocate(device, "float32", length, &buffer));
  OK(metalloid_write(buffer, values, length * sizeof(float)));
  return buffer;
}

static metalloid_status launch_affine(const metalloid_grid* grid,
                                      const metalloid_buffer* output) {
  const struct {
    float slope;
    int32_t offset;
  } line = {0.5f, -3};
  const metalloid_argument arguments[] = {
      metalloid_buffer_argument(output), metalloid_buffer_argument(input),
      metalloid_bytes_argument(&line, sizeof line),
      metalloid_real_argument(0.25), metalloid_uint_argument(columns)};
  metalloid_kernel* kernel = NULL;
  OK(metalloid_get_kernel(library, "affine", NULL, 0, &kernel));
  const metalloid_status status = metalloid_launch(kernel, grid, arguments, 5);
  metalloid_release_kernel(kernel);
  return status;
}

static const metalloid_grid whole = {
    .unit = METALLOID_THREADS, .axes = 2, .size = {columns, rows}};

static bool is_affine(const float* y) {
  for (int i = 0; i < count; ++i) {
    if (y[i] != 0.5f * x[i] - 3 + 0.25f + 40 + 1) {
      return false;
    }
  }
  return true;
}

static void test_threads(void) {
  float y[count];
  metalloid_buffer* output = poisoned(count);
  OK(launch_affine(&whole, output));
  OK(metalloid_read(output, y, sizeof y));
  CHECK(is_affine(y));
  FAILS(metalloid_read(output, y, 4), METALLOID_ARGUMENT_ERROR, "2,800");
  metalloid_release_buffer(output);
}

static void test_wrapped_host_memory(void) {
  float y[count];
  metalloid_buffer* output = NULL;
  memset(y, 0xff, sizeof y);
  OK(metalloid_wrap(device, y, "float", count, false, &output));
  FAILS(launch_affine(&whole, output), METALLOID_ARGUMENT_ERROR, "read-only");
  metalloid_release_buffer(output);
  OK(metalloid_wrap(device, y, "int32", count, true, &output));
  FAILS(launch_affine(&whole, output), METALLOID_ARGUMENT_ERROR, "int32");
  metalloid_release_buffer(output);
  CHECK(isnan(y[0]));

  OK(metalloid_wrap(device, y, "float", count, true, &output));
  OK(launch_affine(&whole, output));
  OK(metalloid_wait(device));
  metalloid_release_buffer(output);
  CHECK(is_affine(y));
}

static void test_groups(void) {
  const metalloid_constant weights[] = {
      {"weights", metalloid_int_argument(2)},
      {"weights", metalloid_int_argument(-1)}};
  const uint64_t memory[] = {0, columns * sizeof(float)};
  metalloid_grid grid = {.unit = METALLOID_GROUPS,
                         .axes = 1,
                         .size = {rows},
                         .group_size = {columns},
                         .threadgroup_memory = memory,
                         .threadgroup_memory_count = 2};
  metalloid_kernel* kernel = NULL;
  metalloid_buffer* output = poisoned(rows);
  metalloid_argument arguments[] = {metalloid_buffer_argument(output),
                                    metalloid_buffer_argument(input),
                                    metalloid_int_argument(-9)};
  float sums[rows];
  OK(metalloid_get_kernel(library, "row_sums", weights, 2, &kernel));
  OK(metalloid_launch(kernel, &grid, arguments, 3));
  OK(metalloid_read(output, sums, sizeof sums));
  for (int row = 0; row < rows; ++row) {
    double sum = -9;
    for (int k = 0; k < columns; ++k) {
      sum += x[row * columns + k] * (k % 2 == 0 ? 2.0 : -1.0);
    }
    CHECK(sums[row] == sum);
  }

  FAILS(metalloid_launch(kernel, &grid, arguments, 2), METALLOID_ARGUMENT_ERROR,
        "3");
  FAILS(metalloid_launch(kernel, &grid, NULL, 3), METALLOID_ARGUMENT_ERROR,
        "NULL");
  arguments[2] = metalloid_int_argument(INT64_MAX);
  FAILS(metalloid_launch(kernel, &grid, arguments, 3), METALLOID_ARGUMENT_ERROR,
        "base");
  arguments[2].kind = 0;
  FAILS(metalloid_launch(kernel, &grid, arguments, 3), METALLOID_ARGUMENT_ERROR,
        "kind 0");
  arguments[2] = metalloid_int_argument(0);
  grid.unit = METALLOID_THREADS;
  FAILS(metalloid_launch(kernel, &grid, arguments, 3), METALLOID_LAUNCH_ERROR,
        "7 threads");
  grid.partial_group = true;
  OK(metalloid_launch(kernel, &grid, arguments, 3));
  grid.unit = METALLOID_GROUPS;
  grid.group_size[0] = metalloid_max_group_size(kernel) + 1;
  FAILS(metalloid_launch(kernel, &grid, arguments, 3), METALLOID_LAUNCH_ERROR,
        "limit");
  metalloid_release_kernel(kernel);
  metalloid_release_buffer(output);
}

static void test_incomplete_grids(void) {
  const struct {
    metalloid_grid grid;
    const char* words;
  } cases[] = {
      {{.axes = 1, .size = {4}}, "unit"},
      {{.unit = METALLOID_THREADS, .size = {4}}, "0 axes"},
      {{.unit = METALLOID_THREADS, .axes = 1, .size = {4, 2}}, "`axes` to 2"},
      {{.unit = METALLOID_GROUPS, .axes = 1, .size = {4}}, "group size"}};
  metalloid_buffer* output = poisoned(count);
  for (size_t i = 0; i < sizeof cases / sizeof cases[0]; ++i) {
    FAILS(launch_affine(&cases[i].grid, output), METALLOID_ARGUMENT_ERROR,
          cases[i].words);
  }
  FAILS(launch_affine(NULL, output), METALLOID_ARGUMENT_ERROR, "grid is NULL");
  FAILS(launch_affine(&whole, NULL), METALLOID_ARGUMENT_ERROR,
        "buffer is NULL");
  metalloid_release_buffer(output);
}

static void test_misfits(void) {
  const char* text =
      "[[required_threads_per_threadgroup(2)]] kernel void k(\n"
      "    device const float* x, uint i [[thread_position_in_grid]]) {\n"
      "  ((device float*)x)[i] = 1;\n"
      "}\n";
  metalloid_library* own = NULL;
  metalloid_kernel* kernel = NULL;
  OK(metalloid_compile(device, text, NULL, &own));
  OK(metalloid_get_kernel(own, "k", NULL, 0, &kernel));
  metalloid_grid grid = {.unit = METALLOID_THREADS, .axes = 2, .size = {2, 2}};
  metalloid_argument argument = metalloid_buffer_argument(input);
  FAILS(metalloid_launch(kernel, &grid, &argument, 1), METALLOID_LAUNCH_ERROR,
        "cannot tell them apart");
  grid = (metalloid_grid){
      .unit = METALLOID_THREADS, .axes = 1, .size = {1}, .group_size = {1}};
  FAILS(metalloid_launch(kernel, &grid, &argument, 1), METALLOID_LAUNCH_ERROR,
        "required_threads_per_threadgroup");
  grid.group_size[0] = 2;
  argument = metalloid_real_argument(0);
  FAILS(metalloid_launch(kernel, &grid, &argument, 1), METALLOID_ARGUMENT_ERROR,
        "casts its const away");
  metalloid_release_kernel(kernel);
  metalloid_release_library(own);
}

static void test_errors(void) {
  const metalloid_compile_options odd_math = {.math = 9};
  metalloid_device* other = device;
  metalloid_library* unmade = library;
  metalloid_buffer* buffer = input;
  metalloid_kernel* kernel = NULL;
  CHECK(metalloid_open("abacus", &other) != METALLOID_OK && other == NULL);
  CHECK(strstr(metalloid_last_error(), "abacus") != NULL);
  FAILS(metalloid_open("cpu", NULL), METALLOID_ARGUMENT_ERROR, "NULL");
  FAILS(metalloid_wait(NULL), METALLOID_ARGUMENT_ERROR,
        "[wait] device is NULL");
  FAILS(metalloid_compile(device, NULL, NULL, &unmade),
        METALLOID_ARGUMENT_ERROR, "source");
  FAILS(metalloid_compile(device, source, &odd_math, &unmade),
        METALLOID_ARGUMENT_ERROR, "math is 9");
  FAILS(metalloid_compile(device, "#error no\n", NULL, &unmade),
        METALLOID_COMPILE_ERROR, ":1");
  FAILS(metalloid_get_kernel(library, "broken", NULL, 0, &kernel),
        METALLOID_COMPILE_ERROR, "mine.metal:23");
  FAILS(metalloid_get_kernel(library, "afine", NULL, 0, &kernel),
        METALLOID_ARGUMENT_ERROR, "affine");
  FAILS(metalloid_allocate(device, "real", 1, &buffer),
        METALLOID_ARGUMENT_ERROR, "\"real\"");
  FAILS(metalloid_allocate(device, "uint8", UINT64_C(1) << 55, &buffer),
        METALLOID_DEVICE_ERROR, "bytes");
  FAILS(metalloid_wrap(device, NULL, "float", 1, true, &buffer),
        METALLOID_ARGUMENT_ERROR, "null address");
  CHECK(unmade == NULL && buffer == NULL && kernel == NULL);
  metalloid_release_kernel(kernel);
}

int main(int argument_count, char** arguments) {
  const char* const defines[] = {"BONUS=40", "ONE", NULL};
  const metalloid_compile_options options = {.defines = defines,
                                             .file_name = "mine.metal"};
  float again[count];
  for (int i = 0; i < count; ++i) {
    x[i] = (float)(rand() % 2001 - 1000) / 8;
  }
  CHECK(*metalloid_last_error() == '\0');
  OK(metalloid_open(argument_count > 1 ? arguments[1] : NULL, &device));
  OK(metalloid_compile(device, source, &options, &library));
  input = poisoned(count);
  OK(metalloid_write(input, x, sizeof x));

  test_threads();
  test_groups();
  test_incomplete_grids();
  test_misfits();
  test_errors();
  if (strcmp(metalloid_device_name(device), "cpu") == 0) {
    test_wrapped_host_memory();
  } else {
    puts("Skipped: only the CPU can wrap the host's memory.");
  }
  printf("Metalloid %s on %s: ", metalloid_version(),
         metalloid_device_name(device));

  /* A buffer outlives the handle to its device. */
  metalloid_release_device(device);
  metalloid_release_library(library);
  OK(metalloid_read(input, again, sizeof again));
  CHECK(memcmp(again, x, sizeof x) == 0);
  metalloid_release_buffer(input);
  printf("%d checks passed\n", checks);
  return 0;
}
