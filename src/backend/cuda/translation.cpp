#include "backend/cuda/translation.h"

#include "backend/cuda/compiler.h"
#include "backend/cuda/driver.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {
namespace {

constexpr int architecture_without_gpu = 90;

int first_architecture() {
  try {
    const Driver& driver = Driver::system();
    int device = 0;
    driver.check(driver.device_at(&device, 0), "translate");
    const auto attribute = [&](DeviceAttribute which) {
      int value = 0;
      driver.check(driver.device_attribute(&value, which, device), "translate");
      return value;
    };
    return std::max(attribute(DeviceAttribute::major_version) * 10 +
                        attribute(DeviceAttribute::minor_version),
                    oldest_architecture);
  } catch (const DeviceError&) {
    return architecture_without_gpu;
  }
}

}  // namespace

std::string translate(const KernelSource& source, const Variant& variant) {
  return source.generate({.machine = msl::Job::Machine::cuda,
                          .variant = variant,
                          .as_text = true,
                          .architecture = first_architecture()});
}

}  // namespace metalloid::backend::cuda
