#include "fake_driver.h"

#include <cstdlib>
#include <cstring>
#include <map>
#include <utility>

namespace metalloid::test {
namespace {

using namespace backend::cuda;

int device_figure(DeviceAttribute which) {
  static const std::map<DeviceAttribute, int> figures = {
      {DeviceAttribute::max_block_size, 1024},
      {DeviceAttribute::max_blocks_x, 0x7fffffff},
      {DeviceAttribute::max_blocks_y, 65535},
      {DeviceAttribute::max_blocks_z, 65535},
      {DeviceAttribute::multiprocessors, 132},
      {DeviceAttribute::major_version, 9},
      {DeviceAttribute::minor_version, 0},
      {DeviceAttribute::max_shared_bytes_by_opt_in, 232448},
      {DeviceAttribute::has_memory_pools, 0}};
  return figures.at(which);
}

template <class T, class U>
Status give(T* result, U value) {
  *result = value;
  return status::success;
}

Status record(Handle /*function*/, unsigned gx, unsigned gy, unsigned gz,
              unsigned bx, unsigned by, unsigned bz, unsigned shared_bytes,
              Handle /*stream*/, void** values, void** /*extra*/) {
  FakeGpu::Dispatch dispatch = {{gx, gy, gz}, {bx, by, bz}, shared_bytes};
  for (const size_t size : FakeGpu::state().parameter_bytes) {
    const auto* bytes = static_cast<const std::byte*>(*values++);
    dispatch.parameters.emplace_back(bytes, bytes + size);
  }
  FakeGpu::state().dispatches.push_back(std::move(dispatch));
  return status::success;
}

Driver make_driver() {
  Driver driver;
#define SUCCEED_AT(name, symbol, ...) \
  driver.name = [](__VA_ARGS__) { return status::success; };
  METALLOID_CUDA_DRIVER_FUNCTIONS(SUCCEED_AT)
#undef SUCCEED_AT
  driver.version = [](int* version) { return give(version, 13000); };
  driver.device_count = [](int* count) { return give(count, 1); };
  driver.device_memory = [](size_t* bytes, int) {
    return give(bytes, 1U << 30);
  };
  driver.device_attribute = [](int* value, DeviceAttribute which, int) {
    return give(value, device_figure(which));
  };
  driver.load_module = [](Handle*, const void*) {
    ++FakeGpu::state().modules;
    return status::success;
  };
  driver.function_attribute = [](int* value, FunctionAttribute which, Handle) {
    return give(value,
                which == FunctionAttribute::max_block_size
                    ? std::exchange(FakeGpu::state().next_block_limit, 1024)
                    : 0);
  };
  driver.allocate = [](void** address, size_t bytes) {
    return give(address, std::aligned_alloc(256, (bytes + 255) / 256 * 256));
  };
  driver.free = [](Address address) {
    std::free(const_cast<void*>(address));
    return status::success;
  };
  driver.copy_from_host = [](Address to, const void* from, size_t bytes,
                             Handle) {
    ++FakeGpu::state().uploads;
    std::memcpy(const_cast<void*>(to), from, bytes);
    return status::success;
  };
  driver.copy_to_host = [](void* to, Address from, size_t bytes, Handle) {
    std::memcpy(to, from, bytes);
    return status::success;
  };
  driver.wait_for_stream = [](Handle) { return FakeGpu::state().wait_status; };
  driver.launch = record;
  return driver;
}

}  // namespace

FakeGpu& FakeGpu::state() {
  static FakeGpu gpu;
  return gpu;
}

const Driver& FakeGpu::driver() {
  static const Driver driver = make_driver();
  state() = {};
  return driver;
}

}  // namespace metalloid::test
