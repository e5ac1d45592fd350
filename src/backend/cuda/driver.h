#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

/// The few parts of NVIDIA's driver interface that are used here. It is loaded
/// at run time, so a build needs no toolkit.
namespace metalloid::backend::cuda {

using Status = int;

/// A context, link, module, function, stream, pool, graph or node.
using Handle = void*;

/// The driver's 64-bit integer for an address passes as a pointer does.
using Address = const void*;
static_assert(sizeof(Address) == sizeof(uint64_t));

namespace status {
inline constexpr Status success = 0;
inline constexpr Status out_of_memory = 2;
inline constexpr Status not_initialized = 3;
}  // namespace status

enum class DeviceAttribute : int {  // NOLINT(performance-enum-size)
  max_block_size = 1,
  max_blocks_x = 5,
  max_blocks_y = 6,
  max_blocks_z = 7,
  multiprocessors = 16,
  major_version = 75,
  minor_version = 76,
  max_shared_bytes_by_opt_in = 97,
  has_memory_pools = 115,
  has_clusters = 120,
};

enum class FunctionAttribute : int {  // NOLINT(performance-enum-size)
  max_block_size = 0,
  static_shared_bytes = 1,
  max_dynamic_shared_bytes = 8,
};

enum class LinkOption : int {  // NOLINT(performance-enum-size)
  error_log = 5,
  error_log_bytes = 6,
  keeps_lines = 13,
};

inline constexpr int ptx_input = 1;
inline constexpr int pool_release_threshold = 4;
inline constexpr int relaxed_capture_mode = 2;

struct PoolProperties {
  int allocation_type = 1;  // Pinned.
  int handle_types = 0;
  int location_type = 1;  // A device.
  int device = 0;
  uint64_t unused[9] = {};  // NOLINT(modernize-avoid-c-arrays)
};

/// CUDA_KERNEL_NODE_PARAMS_v2.
struct KernelLaunch {
  Handle function = nullptr;
  std::array<unsigned, 3> grid = {};
  std::array<unsigned, 3> block = {};
  unsigned shared_bytes = 0;
  void** parameters = nullptr;
  std::array<void*, 3> unused = {};
};
static_assert(sizeof(KernelLaunch) == 72 &&
              offsetof(KernelLaunch, parameters) == 40);

// Our name, the driver's name, and the parameters.
#define METALLOID_CUDA_DRIVER_FUNCTIONS(X)                                     \
  X(initialize, cuInit, unsigned)                                              \
  X(version, cuDriverGetVersion, int*)                                         \
  X(error_name, cuGetErrorName, Status, const char**)                          \
  X(error_text, cuGetErrorString, Status, const char**)                        \
  X(device_count, cuDeviceGetCount, int*)                                      \
  X(device_at, cuDeviceGet, int*, int)                                         \
  X(device_name, cuDeviceGetName, char*, int, int)                             \
  X(device_memory, cuDeviceTotalMem_v2, size_t*, int)                          \
  X(device_attribute, cuDeviceGetAttribute, int*, DeviceAttribute, int)        \
  X(retain_context, cuDevicePrimaryCtxRetain, Handle*, int)                    \
  X(current_context, cuCtxGetCurrent, Handle*)                                 \
  X(push_context, cuCtxPushCurrent_v2, Handle)                                 \
  X(pop_context, cuCtxPopCurrent_v2, Handle*)                                  \
  X(create_link, cuLinkCreate_v2, unsigned, const LinkOption*, void**,         \
    Handle*)                                                                   \
  X(add_to_link, cuLinkAddData_v2, Handle, int, const void*, size_t,           \
    const char*, unsigned, const LinkOption*, void**)                          \
  X(complete_link, cuLinkComplete, Handle, void**, size_t*)                    \
  X(destroy_link, cuLinkDestroy, Handle)                                       \
  X(load_module, cuModuleLoadData, Handle*, const void*)                       \
  X(find_function, cuModuleGetFunction, Handle*, Handle, const char*)          \
  X(function_attribute, cuFuncGetAttribute, int*, FunctionAttribute, Handle)   \
  X(set_function_attribute, cuFuncSetAttribute, Handle, FunctionAttribute,     \
    int)                                                                       \
  X(resident_blocks, cuOccupancyMaxActiveBlocksPerMultiprocessor, int*,        \
    Handle, int, size_t)                                                       \
  X(launch, cuLaunchKernel, Handle, unsigned, unsigned, unsigned, unsigned,    \
    unsigned, unsigned, unsigned, Handle, void**, void**)                      \
  X(memory_info, cuMemGetInfo_v2, size_t*, size_t*)                            \
  X(allocate, cuMemAlloc_v2, void**, size_t)                                   \
  X(free, cuMemFree_v2, Address)                                               \
  X(register_host_memory, cuMemHostRegister_v2, void*, size_t, unsigned)       \
  X(device_address_of, cuMemHostGetDevicePointer_v2, void**, void*, unsigned)  \
  X(create_pool, cuMemPoolCreate, Handle*, const PoolProperties*)              \
  X(set_pool_attribute, cuMemPoolSetAttribute, Handle, int, void*)             \
  X(trim_pool, cuMemPoolTrimTo, Handle, size_t)                                \
  X(allocate_in_order, cuMemAllocFromPoolAsync, void**, size_t, Handle,        \
    Handle)                                                                    \
  X(free_in_order, cuMemFreeAsync, Address, Handle)                            \
  X(copy, cuMemcpyDtoDAsync_v2, Address, Address, size_t, Handle)              \
  X(copy_to_host, cuMemcpyDtoHAsync_v2, void*, Address, size_t, Handle)        \
  X(copy_from_host, cuMemcpyHtoDAsync_v2, Address, const void*, size_t,        \
    Handle)                                                                    \
  X(fill, cuMemsetD8Async, Address, unsigned char, size_t, Handle)             \
  X(create_stream, cuStreamCreate, Handle*, unsigned)                          \
  X(destroy_stream, cuStreamDestroy_v2, Handle)                                \
  X(wait_for_stream, cuStreamSynchronize, Handle)                              \
  X(create_event, cuEventCreate, Handle*, unsigned)                            \
  X(destroy_event, cuEventDestroy_v2, Handle)                                  \
  X(wait_for_event, cuEventSynchronize, Handle)                                \
  X(allocate_on_host, cuMemHostAlloc, void**, size_t, unsigned)                \
  X(record_event, cuEventRecord, Handle, Handle)                               \
  X(time_between, cuEventElapsedTime, float*, Handle, Handle)                  \
  X(create_graph, cuGraphCreate, Handle*, unsigned)                            \
  X(destroy_graph, cuGraphDestroy, Handle)                                     \
  X(add_kernel_node, cuGraphAddKernelNode_v2, Handle*, Handle, const Handle*,  \
    size_t, const KernelLaunch*)                                               \
  X(instantiate_graph, cuGraphInstantiateWithFlags, Handle*, Handle, uint64_t) \
  X(destroy_executable, cuGraphExecDestroy, Handle)                            \
  X(set_kernel_node, cuGraphExecKernelNodeSetParams_v2, Handle, Handle,        \
    const KernelLaunch*)                                                       \
  X(launch_graph, cuGraphLaunch, Handle, Handle)                               \
  X(capture_status, cuStreamIsCapturing, Handle, int*)                         \
  X(exchange_capture_mode, cuThreadExchangeStreamCaptureMode, int*)

struct Driver {
#define METALLOID_DECLARE(name, symbol, ...) \
  Status (*name)(__VA_ARGS__) = nullptr;
  METALLOID_CUDA_DRIVER_FUNCTIONS(METALLOID_DECLARE)
#undef METALLOID_DECLARE

  /// Of its file, so it differs once the driver is replaced.
  std::string identity;

  /// The system's driver, initialised. A DeviceError says why there is none.
  static const Driver& system();

  /// Throws a DeviceError, "[operation] ...", unless it is a success.
  void check(Status result, std::string_view operation) const {
    if (result != status::success) {
      fail(result, operation, "");
    }
  }

  /// `circumstances` follows the cause: " while running 'saxpy'".
  [[noreturn]] void fail(Status result, std::string_view operation,
                         std::string_view circumstances) const;
};

}  // namespace metalloid::backend::cuda
