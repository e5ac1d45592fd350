#include "metalloid/detail/native.h"

#include "backend/cuda/context.h"
#include "backend/cuda/libraries.h"
#include "base/log.h"
#include "base/once_map.h"
#include "base/shared_library.h"

namespace metalloid::detail {

namespace cuda = backend::cuda;

namespace {

/// A GPU has one primary context, so this is the back end's too.
const cuda::Context& context_of(const Device& device) {
  static auto& contexts = *new OnceMap<int, cuda::Context>;
  const int index = device.info().index;
  return contexts.get(
      index, [&] { return cuda::Context(cuda::Driver::system(), index); });
}

}  // namespace

void* find_native_function(const Device& device, const std::string& library,
                           const char* name) {
  static auto& loaded = *new OnceMap<std::string, SharedLibrary>;
  const auto load = [&] {
    const bool is_nvidias = device.info().target == Target::cuda;
    SharedLibrary result(
        is_nvidias ? cuda::find_nvidia_library(library).value_or(library)
                   : library);
    log_line("{}: {}", library, result ? "loaded" : result.failure());
    return result;
  };
  return loaded.get(library, load).find<void>(name);
}

void with_native_context(const Device& device,
                         const std::function<void()>& work) {
  if (device.info().target != Target::cuda) {
    work();
    return;
  }
  // A library allocates and loads code when first used, even in a capture.
  const cuda::Context::SetupScope scope(context_of(device));
  work();
}

uint32_t max_cluster_size(const Device& device) {
  if (device.info().target != Target::cuda) {
    return 1;
  }
  static auto& sizes = *new OnceMap<int, uint32_t>;
  return sizes.get(device.info().index, [&] {
    // The first whose PTX can store to another group without waiting.
    constexpr int oldest_driver_version = 12010;
    const cuda::Context& context = context_of(device);
    int version = 0;
    context.driver().check(context.driver().version(&version), "open");
    return version >= oldest_driver_version &&
                   context.attribute(cuda::DeviceAttribute::has_clusters) != 0
               ? 8U
               : 1U;
  });
}

}  // namespace metalloid::detail
