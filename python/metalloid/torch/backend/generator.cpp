// An MPS generator holds one of the backing device's.
#include <ATen/CPUGeneratorImpl.h>
#include <ATen/detail/CUDAHooksInterface.h>

#include <map>
#include <mutex>

#include "backing.h"

namespace metalloid::mps {
namespace {

/// On a Mac, one seed gives other numbers on MPS than on the CPU.
constexpr uint64_t seed_mask = 0x9e3779b97f4a7c15;

class Generator final : public c10::GeneratorImpl {
 public:
  explicit Generator(at::Generator backed)
      : GeneratorImpl(mps::device, c10::DispatchKeySet(c10::DispatchKey::MPS)),
        backed_(std::move(backed)) {}

  const at::Generator& backed() const { return backed_; }

  void set_current_seed(uint64_t seed) override {
    const std::scoped_lock lock(inner().mutex_);
    inner().set_current_seed(seed ^ seed_mask);
  }

  uint64_t current_seed() const override {
    return inner().current_seed() ^ seed_mask;
  }

  uint64_t seed() override {
    set_current_seed(c10::detail::getNonDeterministicRandom());
    return current_seed();
  }

  // The CPU's generator has no offset, but pickling asks for one.
  void set_offset(uint64_t offset) override {
    if (offset != get_offset()) {
      inner().set_offset(offset);
    }
  }

  uint64_t get_offset() const override {
    return inner().device().is_cpu() ? 0 : inner().get_offset();
  }

  void set_state(const c10::TensorImpl& state) override {
    const std::scoped_lock lock(inner().mutex_);
    inner().set_state(state);
  }

  c10::intrusive_ptr<c10::TensorImpl> get_state() const override {
    const std::scoped_lock lock(inner().mutex_);
    return inner().get_state();
  }

 private:
  c10::GeneratorImpl& inner() const {
    return *backed_.unsafeGetGeneratorImpl();
  }

  Generator* clone_impl() const override {
    return new Generator(backed_.clone());
  }

  at::Generator backed_;
};

}  // namespace

at::Generator new_generator() {
  at::Generator made = at::make_generator<Generator>(
      backing.is_cuda()
          ? at::detail::getCUDAHooks().getNewGenerator(backing.index())
          : at::detail::createCPUGenerator());
  made.set_current_seed(c10::default_rng_seed_val);
  return made;
}

const at::Generator& default_generator() {
  static std::mutex mutex;
  static auto& by_index = *new std::map<c10::DeviceIndex, at::Generator>;
  const std::scoped_lock lock(mutex);
  at::Generator& found = by_index[backing.index()];
  if (!found.defined()) {
    found = new_generator();
    // The program may have called torch.manual_seed before install().
    found.set_current_seed(at::detail::getDefaultCPUGenerator().current_seed());
  }
  return found;
}

at::Generator backing_of(const at::Generator& generator) {
  TORCH_CHECK(generator.device().is_mps(),
              "Expected a 'mps' device type for generator but found '",
              generator.device().type(), "'");
  return generator.get<Generator>()->backed();
}

}  // namespace metalloid::mps
