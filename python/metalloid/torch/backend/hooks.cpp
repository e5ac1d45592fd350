// What PyTorch asks of its MPS back end, and the functions that Python calls.
#include <ATen/detail/MPSHooksInterface.h>

#include "backing.h"

namespace metalloid::mps {
namespace {

bool is_installed = false;

/// It leaves isBuilt() false: PyTorch refuses to have both that and CUDA's.
class Hooks final : public at::MPSHooksInterface {
 public:
  void init() const override {}
  bool hasMPS() const override { return is_installed; }
  bool isAvailable() const override { return is_installed; }
  c10::DeviceIndex deviceCount() const override { return 1; }
  c10::DeviceIndex getCurrentDevice() const override { return 0; }
  bool hasPrimaryContext(c10::DeviceIndex) const override { return true; }
  c10::Device getDeviceFromPtr(void*) const override { return device; }
  void deviceSynchronize() const override { synchronize(); }

  /// macOS 15 has the version of MSL that Metalloid compiles.
  bool isOnMacOSorNewer(unsigned major, unsigned) const override {
    return major <= 15;
  }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex) const override {
    return default_generator();
  }

  at::Generator getNewGenerator(c10::DeviceIndex) const override {
    return new_generator();
  }

  c10::Allocator* getMPSDeviceAllocator() const override {
    return &allocator();
  }

  c10::Allocator* getPinnedMemoryAllocator() const override {
    return &pinned_allocator();
  }

  bool isPinnedPtr(const void* data) const override { return is_pinned(data); }
  void emptyCache() const override { allocator().emptyCache(); }
  size_t getCurrentAllocatedMemory() const override {
    return allocated_bytes();
  }
  size_t getDriverAllocatedMemory() const override { return reserved_bytes(); }
  size_t getRecommendedMaxMemory() const override { return memory_bytes; }
  void setMemoryFraction(double part) const override { memory_fraction = part; }
};

/// Importing PyTorch has made its one object for these hooks, which only
/// raises. Ours takes its place.
void replace_hooks() {
  static_assert(sizeof(Hooks) == sizeof(at::MPSHooksInterface));
  new (const_cast<at::MPSHooksInterface*>(&at::detail::getMPSHooks())) Hooks;
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void metalloid_mps_uninstall() {
  is_installed = false;
  deregister_operators();
  undo_redirections();
}

/// `gpu` is negative for the CPU. Gives null, or what went wrong.
const char* metalloid_mps_install(int gpu, bool has_cuda, size_t size_bytes) {
  try {
    backing = gpu < 0 ? c10::Device(c10::kCPU) : c10::Device(c10::kCUDA, gpu);
    memory_bytes = size_bytes;
    memory_fraction = 0;
    become_accelerator(has_cuda);
    replace_hooks();
    c10::SetAllocator(c10::kMPS, &allocator());
    c10::impl::registerDeviceGuard(c10::kMPS, &guard());
    register_operators();
    is_installed = true;
    return nullptr;
  } catch (const c10::Error& error) {
    metalloid_mps_uninstall();
    static std::string message;
    message = error.what_without_backtrace();
    return message.c_str();
  }
}

void metalloid_mps_expect_report() { expects_report = true; }

void metalloid_mps_swap_memory(c10::StorageImpl* a, c10::StorageImpl* b) {
  const size_t size_bytes = a->nbytes();
  a->set_nbytes(b->nbytes());
  b->set_nbytes(size_bytes);
  std::swap(a->mutable_data_ptr(), b->mutable_data_ptr());
}

}  // extern "C"
#pragma GCC visibility pop

}  // namespace metalloid::mps
