#include "pocl.h"

#include <array>
#include <cstdint>
#include <stdexcept>

#include "base/format.h"
#include "base/shared_library.h"
#include "timing.h"

namespace metalloid::bench {
namespace {

using Handle = void*;

constexpr uint32_t platform_name = 0x0902;
constexpr uint64_t cpu_device = 2;
constexpr uint64_t copy_host_memory = 32;

/// The loader is opened at run time, so that a build needs no OpenCL headers.
/// Each argument must have its parameter's size. Nothing is released, since
/// the process ends after one sample.
class OpenCl {
 public:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const {
    check(name, find<int(Arguments...)>(name)(arguments...));
  }

  template <class... Arguments>
  Handle create(const char* name, Arguments... arguments) const {
    int status = 0;
    Handle made = find<Handle(Arguments..., int*)>(name)(arguments..., &status);
    check(name, status);
    return made;
  }

 private:
  template <class Signature>
  Signature* find(const char* name) const {
    auto* function = library_.find<Signature>(name);
    if (function == nullptr) {
      throw std::runtime_error(
          "OpenCL is missing: apt install pocl-opencl-icd");
    }
    return function;
  }

  static void check(const char* name, int status) {
    if (status != 0) {
      throw std::runtime_error(formatted("{} failed with {}.", name, status));
    }
  }

  SharedLibrary library_{"libOpenCL.so.1"};
};

Handle pocl_device(const OpenCl& cl) {
  std::array<Handle, 16> platforms{};
  cl.call("clGetPlatformIDs", 16U, platforms.data(), nullptr);
  for (Handle platform : platforms) {
    std::array<char, 256> name{};
    if (platform != nullptr) {
      cl.call("clGetPlatformInfo", platform, platform_name, name.size(),
              name.data(), nullptr);
    }
    if (std::string_view(name.data()) == "Portable Computing Language") {
      Handle device = nullptr;
      cl.call("clGetDeviceIDs", platform, cpu_device, 1U, &device, nullptr);
      return device;
    }
  }
  throw std::runtime_error("PoCL is missing: apt install pocl-opencl-icd");
}

}  // namespace

double first_pocl_kernel(const std::string& source, std::vector<float>& y,
                         std::vector<float> x, float a) {
  static const OpenCl& cl = *new OpenCl;
  Handle device = pocl_device(cl);
  Handle context =
      cl.create("clCreateContext", nullptr, 1U, &device, nullptr, nullptr);
  Handle queue =
      cl.create("clCreateCommandQueue", context, device, uint64_t{0});
  const size_t bytes = y.size() * sizeof(float);
  Handle on_y =
      cl.create("clCreateBuffer", context, copy_host_memory, bytes, y.data());
  Handle on_x =
      cl.create("clCreateBuffer", context, copy_host_memory, bytes, x.data());
  const double seconds = host_seconds_of([&] {
    const char* text = source.c_str();
    Handle program =
        cl.create("clCreateProgramWithSource", context, 1U, &text, nullptr);
    cl.call("clBuildProgram", program, 1U, &device, "", nullptr, nullptr);
    Handle kernel = cl.create("clCreateKernel", program, "saxpy");
    cl.call("clSetKernelArg", kernel, 0U, sizeof(Handle), &on_y);
    cl.call("clSetKernelArg", kernel, 1U, sizeof(Handle), &on_x);
    cl.call("clSetKernelArg", kernel, 2U, sizeof(a), &a);
    const size_t threads = y.size() / 4;
    cl.call("clEnqueueNDRangeKernel", queue, kernel, 1U, nullptr, &threads,
            nullptr, 0U, nullptr, nullptr);
    cl.call("clFinish", queue);
  });
  cl.call("clEnqueueReadBuffer", queue, on_y, 1U, size_t{0}, bytes, y.data(),
          0U, nullptr, nullptr);
  return seconds;
}

}  // namespace metalloid::bench
