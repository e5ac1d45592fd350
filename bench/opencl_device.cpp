#include "opencl_device.h"

#include <array>
#include <stdexcept>

#include "base/embedded.h"
#include "base/format.h"
#include "base/shared_library.h"

namespace metalloid {
std::span<const EmbeddedFile> bench_opencl_files();
}

namespace metalloid::bench {
namespace {

constexpr uint32_t platform_name = 0x0902;
constexpr uint32_t compute_units = 0x1002;
constexpr uint32_t driver_version = 0x102D;
constexpr uint64_t cpu_device = 2;
constexpr uint64_t use_host_memory = 8;

void check(const char* name, int status) {
  if (status != 0) {
    throw std::runtime_error(formatted("{} failed with {}.", name, status));
  }
}

using Handle = OpenClDevice::Handle;

template <class Signature>
Signature* find(const char* name) {
  static const SharedLibrary& library = *new SharedLibrary("libOpenCL.so.1");
  auto* function = library.find<Signature>(name);
  if (function == nullptr) {
    throw std::runtime_error("OpenCL is missing: apt install pocl-opencl-icd");
  }
  return function;
}

/// Each argument must have its parameter's size.
template <class... Arguments>
int status_of(const char* name, Arguments... arguments) {
  return find<int(Arguments...)>(name)(arguments...);
}

template <class... Arguments>
void call(const char* name, Arguments... arguments) {
  check(name, status_of(name, arguments...));
}

template <class... Arguments>
Handle create(const char* name, Arguments... arguments) {
  int status = 0;
  Handle made = find<Handle(Arguments..., int*)>(name)(arguments..., &status);
  check(name, status);
  return made;
}

/// Null if it has none.
Handle cpu_of(Handle platform) {
  Handle device = nullptr;
  return platform != nullptr && status_of("clGetDeviceIDs", platform,
                                          cpu_device, 1U, &device, nullptr) == 0
             ? device
             : nullptr;
}

std::string text_of(const char* query, Handle object, uint32_t which) {
  std::array<char, 256> text{};
  call(query, object, which, text.size(), text.data(), nullptr);
  return text.data();
}

}  // namespace

std::vector<Handle> OpenClDevice::platforms() {
  std::vector<Handle> found(16);
  call("clGetPlatformIDs", 16U, found.data(), nullptr);
  std::erase_if(found, [](Handle each) { return cpu_of(each) == nullptr; });
  if (found.empty()) {
    throw std::runtime_error("PoCL is missing: apt install pocl-opencl-icd");
  }
  return found;
}

std::vector<std::string> OpenClDevice::files_of(const std::string& kernel) {
  std::vector<std::string> files = {kernel + ".cl", kernel + ".subgroups.cl"};
  std::erase_if(files, [](const std::string& file) {
    return !find_embedded(bench_opencl_files(), file);
  });
  return files;
}

OpenClDevice::OpenClDevice(Handle platform)
    : platform_(platform),
      device_(cpu_of(platform)),
      context_(
          create("clCreateContext", nullptr, 1U, &device_, nullptr, nullptr)),
      queue_(create("clCreateCommandQueue", context_, device_, uint64_t{0})) {}

std::string OpenClDevice::name() const {
  return text_of("clGetPlatformInfo", platform_, platform_name) + " " +
         text_of("clGetDeviceInfo", device_, driver_version);
}

uint32_t OpenClDevice::threads() const {
  uint32_t count = 0;
  call("clGetDeviceInfo", device_, compute_units, sizeof(count), &count,
       nullptr);
  return count;
}

OpenClDevice::Handle OpenClDevice::wrap(void* data, size_t size_bytes) const {
  return create("clCreateBuffer", context_, use_host_memory, size_bytes, data);
}

Handle OpenClDevice::compile(const std::string& file,
                             const std::string& kernel) const {
  const std::string source(find_embedded(bench_opencl_files(), file).value());
  const char* text = source.c_str();
  Handle program =
      create("clCreateProgramWithSource", context_, 1U, &text, nullptr);
  const char* options = file.ends_with("subgroups.cl") ? "-cl-std=CL3.0" : "";
  call("clBuildProgram", program, 1U, &device_, options, nullptr, nullptr);
  return create("clCreateKernel", program, kernel.c_str());
}

Launcher OpenClDevice::launcher(Handle kernel,
                                const std::vector<Handle>& buffers,
                                const std::vector<Scalar>& scalars,
                                const Size3& threads,
                                const Size3& group_size) const {
  uint32_t index = 0;
  const auto pass = [&](const auto& value) {
    call("clSetKernelArg", kernel, index++, sizeof(value), &value);
  };
  for (const Handle& buffer : buffers) {
    pass(buffer);
  }
  for (const Scalar& scalar : scalars) {
    std::visit(pass, scalar);
  }
  const std::array<size_t, 3> all = {threads.x, threads.y, threads.z};
  const std::array<size_t, 3> each = {group_size.x, group_size.y, group_size.z};
  return [=, this] {
    call("clEnqueueNDRangeKernel", queue_, kernel, 3U, nullptr, all.data(),
         each[0] == 0 ? nullptr : each.data(), 0U, nullptr, nullptr);
    call("clFinish", queue_);
  };
}

}  // namespace metalloid::bench
