#include "cuda_peer.h"

#include <bit>
#include <stdexcept>

#include "base/embedded.h"
#include "base/format.h"
#include "base/shared_library.h"

namespace metalloid {
std::span<const EmbeddedFile> bench_cuda_files();
}

namespace metalloid::bench {
namespace {

using Handle = void*;

/// A driver or NVRTC function. They all return 0 for success.
template <class... Parameters>
class Function {
 public:
  Function(const SharedLibrary& library, const char* name)
      : address_(library.find<int(Parameters...)>(name)), name_(name) {
    if (address_ == nullptr) {
      throw std::runtime_error(formatted("[bench] {} was not found.", name));
    }
  }

  int status_of(Parameters... arguments) const {
    return address_(arguments...);
  }

  void operator()(Parameters... arguments) const {
    if (const int status = status_of(arguments...); status != 0) {
      throw std::runtime_error(
          formatted("[bench] {} failed with status {}.", name_, status));
    }
  }

 private:
  int (*address_)(Parameters...);
  const char* name_;
};

SharedLibrary first_of(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    if (SharedLibrary library{name}) {
      return library;
    }
  }
  throw std::runtime_error(
      formatted("[bench] {} was not found. Add its folder to LD_LIBRARY_PATH.",
                *names.begin()));
}

struct Nvrtc {
  SharedLibrary library = first_of({"libnvrtc.so.13", "libnvrtc.so.12",
                                    "/usr/local/cuda/lib64/libnvrtc.so"});
  Function<Handle*, const char*, const char*, int, const char**, const char**>
      create{library, "nvrtcCreateProgram"};
  Function<Handle, int, const char**> compile{library, "nvrtcCompileProgram"};
  Function<Handle, size_t*> log_size{library, "nvrtcGetProgramLogSize"};
  Function<Handle, char*> log{library, "nvrtcGetProgramLog"};
  Function<Handle, size_t*> cubin_size{library, "nvrtcGetCUBINSize"};
  Function<Handle, char*> cubin{library, "nvrtcGetCUBIN"};
  Function<Handle*> destroy{library, "nvrtcDestroyProgram"};
};

struct Driver {
  SharedLibrary library = first_of({"libcuda.so.1"});
  Function<int*, int> device{library, "cuDeviceGet"};
  Function<int*, int, int> attribute{library, "cuDeviceGetAttribute"};
  Function<Handle*, int> retain{library, "cuDevicePrimaryCtxRetain"};
  Function<int> release{library, "cuDevicePrimaryCtxRelease_v2"};
  Function<Handle> make_current{library, "cuCtxSetCurrent"};
  Function<Handle*, const void*> load{library, "cuModuleLoadData"};
  Function<Handle> unload{library, "cuModuleUnload"};
  Function<Handle*, Handle, const char*> find{library, "cuModuleGetFunction"};
  Function<Handle, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned,
           unsigned, Handle, void**, void**>
      launch{library, "cuLaunchKernel"};
  Function<Handle*, unsigned> new_event{library, "cuEventCreate"};
  Function<Handle> destroy_event{library, "cuEventDestroy_v2"};
  Function<Handle, Handle> record{library, "cuEventRecord"};
  Function<Handle> wait{library, "cuEventSynchronize"};
  Function<float*, Handle, Handle> elapsed{library, "cuEventElapsedTime"};
};

constexpr int compute_capability_major = 75;
constexpr int compute_capability_minor = 76;

}  // namespace

std::string peer_cubin(const std::string& name, int architecture) {
  static const Nvrtc nvrtc;
  const std::string file = name + ".cu";
  const std::string text(find_embedded(bench_cuda_files(), file).value());
  Handle program = nullptr;
  nvrtc.create(&program, text.c_str(), file.c_str(), 0, nullptr, nullptr);
  const std::string target = formatted("-arch=sm_{}", architecture);
  const char* option = target.c_str();
  const bool compiled = nvrtc.compile.status_of(program, 1, &option) == 0;
  size_t size = 0;
  (compiled ? nvrtc.cubin_size : nvrtc.log_size)(program, &size);
  std::string result(size, '\0');
  (compiled ? nvrtc.cubin : nvrtc.log)(program, result.data());
  nvrtc.destroy(&program);
  if (!compiled) {
    throw std::runtime_error("[bench] " + result);
  }
  return result;
}

struct CudaPeer::State {
  Driver driver;
  int device = 0;
  int architecture = 0;
  Handle stream = nullptr;
  Handle start = nullptr;
  Handle stop = nullptr;
  std::vector<Handle> modules;
};

CudaPeer::CudaPeer(const Device& device) : state_(std::make_unique<State>()) {
  State& s = *state_;
  s.stream = device.default_stream().native_handle();
  s.driver.device(&s.device, device.info().index);
  Handle context = nullptr;
  s.driver.retain(&context, s.device);
  s.driver.make_current(context);
  int major = 0;
  int minor = 0;
  s.driver.attribute(&major, compute_capability_major, s.device);
  s.driver.attribute(&minor, compute_capability_minor, s.device);
  s.architecture = major * 10 + minor;
  s.driver.new_event(&s.start, 0);
  s.driver.new_event(&s.stop, 0);
}

CudaPeer::~CudaPeer() {
  const State& s = *state_;
  for (Handle module : s.modules) {
    s.driver.unload.status_of(module);
  }
  s.driver.destroy_event.status_of(s.start);
  s.driver.destroy_event.status_of(s.stop);
  s.driver.release.status_of(s.device);
}

Launcher CudaPeer::launcher(const Workload& workload,
                            const std::vector<Array>& arrays) {
  State& s = *state_;
  Handle module = nullptr;
  s.driver.load(&module, peer_cubin(workload.name, s.architecture).data());
  s.modules.push_back(module);
  Handle function = nullptr;
  s.driver.find(&function, module, workload.name.c_str());

  // One little-endian word for each argument: the driver reads what it needs.
  const auto words = std::make_shared<std::vector<uint64_t>>();
  for (const Array& array : arrays) {
    words->push_back(reinterpret_cast<uintptr_t>(array.data()));
  }
  for (const Scalar& scalar : workload.scalars) {
    words->push_back(std::visit(
        [](auto value) { return std::bit_cast<uint32_t>(value); }, scalar));
  }
  std::vector<void*> arguments;
  for (uint64_t& word : *words) {
    arguments.push_back(&word);
  }
  const Size3 block = workload.group_size;
  const Size3 grid{workload.threads.x / block.x, workload.threads.y / block.y,
                   workload.threads.z / block.z};
  return [&s, function, grid, block, words, arguments]() mutable {
    s.driver.launch(function, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                    0, s.stream, arguments.data(), nullptr);
  };
}

double CudaPeer::device_seconds_of(const std::function<void()>& work) {
  const State& s = *state_;
  s.driver.record(s.start, s.stream);
  work();
  s.driver.record(s.stop, s.stream);
  s.driver.wait(s.stop);
  float milliseconds = 0;
  s.driver.elapsed(&milliseconds, s.start, s.stop);
  return milliseconds / 1e3;
}

}  // namespace metalloid::bench
