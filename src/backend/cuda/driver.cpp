#include "backend/cuda/driver.h"

#include "base/files.h"
#include "base/format.h"
#include "base/once_map.h"
#include "base/shared_library.h"
#include "metalloid/error.h"

namespace metalloid::backend::cuda {
namespace {

struct LoadedDriver {
  SharedLibrary library;
  Driver driver;
};

template <class Signature>
void resolve(const SharedLibrary& library, const char* symbol,
             Signature*& function) {
  function = library.find<Signature>(symbol);
  if (function == nullptr) {
    throw DeviceError(
        formatted("[open] NVIDIA's driver has no {}, so it is too old. Install "
                  "one for CUDA 12 or later, or use the device \"cpu\".",
                  symbol));
  }
}

LoadedDriver load_driver() {
  LoadedDriver loaded = {SharedLibrary("libcuda.so.1")};
  if (!loaded.library) {
    throw DeviceError(
        formatted("[open] CUDA needs NVIDIA's driver, which cannot be loaded "
                  "({}). Install it, or use the device \"cpu\".",
                  loaded.library.failure()));
  }
#define METALLOID_RESOLVE(name, symbol, ...) \
  resolve(loaded.library, #symbol, loaded.driver.name);
  METALLOID_CUDA_DRIVER_FUNCTIONS(METALLOID_RESOLVE)
#undef METALLOID_RESOLVE
  loaded.driver.identity = file_identity(loaded.library.path_of("cuInit"));
  return loaded;
}

constexpr Status launch_timeout = 702;

/// An illegal address or instruction, a timeout, a trap and the like.
bool ends_all_work(Status result) {
  return result == 700 || result == launch_timeout || result == 710 ||
         (result >= 714 && result <= 719);
}

std::string remedy_for(Status result, std::string_view operation) {
  if (ends_all_work(result)) {
    return formatted(
        "CUDA is lost to this process, with every array on the GPU; host "
        "memory and the device \"cpu\" are still usable. {}, and start a new "
        "process.",
        result == launch_timeout ? "Split the work into shorter launches"
                                 : "Find the fault with `metalloid check`");
  }
  if (result == status::out_of_memory && operation == "open") {
    return "Other programs hold the GPU's memory, and nvidia-smi lists them. "
           "Wait for them, or use another device.";
  }
  if (result == status::out_of_memory) {
    return "The device and its arrays are still usable. Free some, or work in "
           "smaller pieces.";
  }
  if (result == status::not_initialized) {
    return "CUDA does not survive a fork: start the child as a new program, or "
           "fork before opening the device.";
  }
  if (result >= 900 && result <= 908) {
    return "Do this before or after the stream's capture.";
  }
  return operation == "open"
             ? "Check the GPU with nvidia-smi, or use the device \"cpu\"."
             : "Check the GPU and its driver with nvidia-smi.";
}

}  // namespace

const Driver& Driver::system() {
  // Never unloaded: arrays in other static objects may outlive this one.
  static auto& drivers = *new OnceMap<int, LoadedDriver>;
  const Driver& driver = drivers.get(0, load_driver).driver;
  driver.check(driver.initialize(0), "open");
  return driver;
}

void Driver::fail(Status result, std::string_view operation,
                  std::string_view circumstances) const {
  const char* name = nullptr;
  const char* text = nullptr;
  error_name(result, &name);
  error_text(result, &text);
  throw DeviceError(formatted("[{}] CUDA reports \"{}\" ({}){}. {}", operation,
                              text != nullptr ? text : "an unknown error",
                              name != nullptr ? name : std::to_string(result),
                              circumstances, remedy_for(result, operation)));
}

}  // namespace metalloid::backend::cuda
