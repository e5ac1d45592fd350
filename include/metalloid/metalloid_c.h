/* Metalloid for C, and for languages that call C. Link libmetalloid_c.
 *
 * A call that can fail returns a status, and metalloid_last_error() says why.
 * If it was to make a handle, that is set to NULL. Any thread may use a handle.
 * Handles may be released in any order, and releasing NULL does nothing. */
#ifndef METALLOID_C_H
#define METALLOID_C_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct metalloid_device metalloid_device;
typedef struct metalloid_library metalloid_library;
typedef struct metalloid_kernel metalloid_kernel;
typedef struct metalloid_buffer metalloid_buffer;

typedef enum metalloid_status {
  METALLOID_OK = 0,
  METALLOID_COMPILE_ERROR = 1,
  METALLOID_ARGUMENT_ERROR = 2,
  METALLOID_LAUNCH_ERROR = 3,
  METALLOID_DEVICE_ERROR = 4,
  METALLOID_CHECK_ERROR = 5,
  METALLOID_OTHER_ERROR = 6
} metalloid_status;

/* The message of this thread's latest failure, or "". It lasts until the
 * thread's next failure. */
const char* metalloid_last_error(void);
const char* metalloid_version(void);

/* `name` is "cpu", "cuda", "cuda:1" or "metal"; NULL opens the best device. */
metalloid_status metalloid_open(const char* name, metalloid_device** device);

/* It lasts as long as the handle. NULL for no device. */
const char* metalloid_device_name(const metalloid_device* device);

/* Waits for all launches, and reports one that failed on the device. */
metalloid_status metalloid_wait(const metalloid_device* device);
void metalloid_release_device(metalloid_device* device);

/* `dtype` is NumPy's or MSL's name for the elements: "float32", "half". */
metalloid_status metalloid_allocate(const metalloid_device* device,
                                    const char* dtype, uint64_t count,
                                    metalloid_buffer** buffer);

/* Memory of yours on the device, with no copy. Keep it alive until the
 * launches that use it are done. */
metalloid_status metalloid_wrap(const metalloid_device* device, void* address,
                                const char* dtype, uint64_t count,
                                bool is_writable, metalloid_buffer** buffer);

/* These wait for all launches, then copy the whole buffer to or from the host.
 */
metalloid_status metalloid_read(const metalloid_buffer* buffer,
                                void* destination, size_t size_bytes);
metalloid_status metalloid_write(const metalloid_buffer* buffer,
                                 const void* source, size_t size_bytes);
void metalloid_release_buffer(metalloid_buffer* buffer);

enum {
  METALLOID_BUFFER = 1,
  METALLOID_INT = 2,
  METALLOID_UINT = 3,
  METALLOID_REAL = 4,
  METALLOID_BYTES = 5
};

/* What one parameter is given. A number is converted by value to the
 * parameter's type. Bytes are for a read-only parameter, and are copied. */
typedef struct metalloid_argument {
  int32_t kind;
  union {
    const metalloid_buffer* buffer;
    int64_t integer;
    uint64_t unsigned_integer;
    double real;
    const void* bytes;
  } value;

  /* Of METALLOID_BYTES. */
  size_t size_bytes;
} metalloid_argument;

metalloid_argument metalloid_buffer_argument(const metalloid_buffer* buffer);
metalloid_argument metalloid_int_argument(int64_t value);
metalloid_argument metalloid_uint_argument(uint64_t value);
metalloid_argument metalloid_real_argument(double value);
metalloid_argument metalloid_bytes_argument(const void* bytes,
                                            size_t size_bytes);

enum {
  METALLOID_MATH_SAFE = 0,
  METALLOID_MATH_RELAXED = 1,
  METALLOID_MATH_FAST = 2
};

/* All zero gives the defaults. A list is NULL, or ends with NULL. */
typedef struct metalloid_compile_options {
  const char* const* include_dirs;

  /* "NAME=VALUE", or "NAME" for 1. */
  const char* const* defines;

  /* The source's name in errors. `#include "..."` looks beside it. */
  const char* file_name;
  int32_t math;

  /* 1 leaves out the guards that keep a kernel within its arrays. */
  int32_t unchecked;
} metalloid_compile_options;

/* Reads MSL text. `options` may be NULL. */
metalloid_status metalloid_compile(const metalloid_device* device,
                                   const char* source,
                                   const metalloid_compile_options* options,
                                   metalloid_library** library);
void metalloid_release_library(metalloid_library* library);

/* A number for a function constant. A vector is one entry for each component.
 */
typedef struct metalloid_constant {
  const char* name;
  metalloid_argument value;
} metalloid_constant;

/* Compiles one kernel of the library, or finds it in the cache. */
metalloid_status metalloid_get_kernel(const metalloid_library* library,
                                      const char* name,
                                      const metalloid_constant* constants,
                                      size_t constant_count,
                                      metalloid_kernel** kernel);

/* The most threads that one of its groups can have. 0 for no kernel. */
uint64_t metalloid_max_group_size(const metalloid_kernel* kernel);
void metalloid_release_kernel(metalloid_kernel* kernel);

enum { METALLOID_THREADS = 1, METALLOID_GROUPS = 2 };

typedef struct metalloid_grid {
  /* What `size` counts. It has no default. */
  int32_t unit;

  /* 1, 2 or 3: how many of each three numbers are given. */
  int32_t axes;
  uint64_t size[3];

  /* All zero: one is chosen, if the kernel cannot tell the difference. */
  uint64_t group_size[3];

  /* Bytes for the parameters [[threadgroup(0)]], [[threadgroup(1)]] and so on,
   * with 0 at an index that the kernel does not have. */
  const uint64_t* threadgroup_memory;
  size_t threadgroup_memory_count;

  /* Confirms that fewer threads than one group really are meant. */
  bool partial_group;
} metalloid_grid;

/* Checks everything, then queues the whole grid. The arguments are in the order
 * of the kernel's buffer parameters. */
metalloid_status metalloid_launch(const metalloid_kernel* kernel,
                                  const metalloid_grid* grid,
                                  const metalloid_argument* arguments,
                                  size_t argument_count);

#ifdef __cplusplus
}
#endif

#endif
