// Version 0.1.0 wrote these files. Their names hash the preprocessed source.
#include <gtest/gtest.h>

#include <filesystem>

#include "runtime/backends.h"
#include "runtime/kernel_state.h"
#include "support/private_cache.h"

namespace metalloid::test {
namespace {

/// This processor, under the name of the one that was tuned.
class TunedMachine final : public backend::Backend {
 public:
  TunedMachine() {
    info_.description = "AMD EPYC";
    info_.compute_units = 2;
  }

  const DeviceInfo& info() const override { return info_; }
  const Limits& limits() const override { return cpu_.limits(); }
  const backend::Compiler& compiler() const override { return cpu_.compiler(); }
  backend::Variant variant_for(const msl::Entry& entry,
                               const backend::Launch& launch) const override {
    return cpu_.variant_for(entry, launch);
  }
  std::unique_ptr<backend::Function> load(
      const backend::Binary& binary, const msl::Entry& entry,
      const backend::Variant& variant) override {
    return cpu_.load(binary, entry, variant);
  }
  backend::Memory allocate(uint64_t size_bytes) override {
    return cpu_.allocate(size_bytes);
  }
  std::shared_ptr<backend::Queue> new_queue() override {
    return cpu_.new_queue();
  }
  std::shared_ptr<backend::Queue> wrap_queue(void* handle) override {
    return cpu_.wrap_queue(handle);
  }

 private:
  backend::Backend& cpu_ = detail::backend_named("cpu");
  DeviceInfo info_ = cpu_.info();
};

struct Sample {
  std::string file;
  uint64_t group_size;
  CompileOptions options;
};

TEST(ReleasedTuning, IsFoundAndUsed) {
  const std::string folder = "tests/public/samples/tuned/";
  const PrivateCache cache;
  const cache::TuningStore store(cache.path);
  TunedMachine machine;
  const Device device = detail::device_on(machine);
  const std::vector<Sample> samples = {
      {"57bb5bbff5a0e42ddc8c3df243675369-0c0000", 256},
      {"0d40bfe16a952c06ea4a018c08746951-0c0000", 256},
      {"9a6285b182319bab5894d6f5b0f24dc5-0c0000", 768},
      {"be2ee28c8ac581ffc2a5283e386f2658-0c0000", 640},
      {"a8de3ba394e825cf5615ea954f3bb7b2-0c0000", 736},
      {"558be11f12a1ff857c0067eb791429c9-0c0000",
       256,
       {.defines = {{"TWICE(x)", "2*x"}, {"OFFSET", "0.5"}},
        .constants = {{"gain", {0.1}}, {"1", {3, -4}}, {"is_on", {true}}}}},
      {"d707a89ae1d004db9c55278931891974-0c0000", 256, {.math = Math::fast}},
      {"1c33c41f951b4c67775f174bebdedb67-0c0000", 256},
  };
  int number = 0;
  for (auto [file, group_size, options] : samples) {
    SCOPED_TRACE(++number);
    const std::string name = "tuning/" + file + ".json";
    ASSERT_EQ(store.put(file, {}), "");
    write_file_atomically(cache.path + "/" + name,
                          read_file(folder + name).value_or(""));
    options.defines["CASE"] = std::to_string(number);
    options.include_dirs = {folder + "include"};
    const Kernel kernel =
        device.load(folder + "kernels.metal", options).kernel("k");
    const Size3 tuned = {group_size, 1, 1};
    EXPECT_EQ(detail::Access::state(kernel)->tuned_sizes.find({4096, 1, 1}),
              tuned);
    EXPECT_EQ(kernel.plan(Threads(4096)).group_size, tuned);
  }
}

}  // namespace
}  // namespace metalloid::test
