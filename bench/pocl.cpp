#include "pocl.h"

#include <array>
#include <stdexcept>

#include "base/embedded.h"
#include "base/format.h"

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

}  // namespace

template <class Signature>
Signature* Pocl::find(const char* name) const {
  auto* function = library_.find<Signature>(name);
  if (function == nullptr) {
    throw std::runtime_error("OpenCL is missing: apt install pocl-opencl-icd");
  }
  return function;
}

template <class... Arguments>
void Pocl::call(const char* name, Arguments... arguments) const {
  check(name, find<int(Arguments...)>(name)(arguments...));
}

template <class... Arguments>
Pocl::Handle Pocl::create(const char* name, Arguments... arguments) const {
  int status = 0;
  Handle made = find<Handle(Arguments..., int*)>(name)(arguments..., &status);
  check(name, status);
  return made;
}

Pocl::Handle Pocl::find_device() const {
  std::array<Handle, 16> platforms{};
  call("clGetPlatformIDs", 16U, platforms.data(), nullptr);
  for (Handle platform : platforms) {
    std::array<char, 256> name{};
    if (platform != nullptr) {
      call("clGetPlatformInfo", platform, platform_name, name.size(),
           name.data(), nullptr);
    }
    if (std::string_view(name.data()) == "Portable Computing Language") {
      Handle device = nullptr;
      call("clGetDeviceIDs", platform, cpu_device, 1U, &device, nullptr);
      return device;
    }
  }
  throw std::runtime_error("PoCL is missing: apt install pocl-opencl-icd");
}

Pocl::Pocl()
    : context_(
          create("clCreateContext", nullptr, 1U, &device_, nullptr, nullptr)),
      queue_(create("clCreateCommandQueue", context_, device_, uint64_t{0})) {}

std::string Pocl::version() const {
  std::array<char, 256> text{};
  call("clGetDeviceInfo", device_, driver_version, text.size(), text.data(),
       nullptr);
  return text.data();
}

uint32_t Pocl::threads() const {
  uint32_t count = 0;
  call("clGetDeviceInfo", device_, compute_units, sizeof(count), &count,
       nullptr);
  return count;
}

Pocl::Handle Pocl::wrap(void* data, size_t size_bytes) const {
  return create("clCreateBuffer", context_, use_host_memory, size_bytes, data);
}

Pocl::Handle Pocl::compile(const std::string& name) const {
  const std::string source(
      find_embedded(bench_opencl_files(), name + ".cl").value());
  const char* text = source.c_str();
  Handle program =
      create("clCreateProgramWithSource", context_, 1U, &text, nullptr);
  call("clBuildProgram", program, 1U, &device_, "", nullptr, nullptr);
  return create("clCreateKernel", program, name.c_str());
}

Launcher Pocl::launcher(Handle kernel, const std::vector<Handle>& buffers,
                        const std::vector<Scalar>& scalars,
                        const Size3& threads, const Size3& group_size) const {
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
