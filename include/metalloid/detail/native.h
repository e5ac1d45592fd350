#pragma once

// For the project's own layers. Any release may change or remove it.

#include <functional>
#include <string>

#include "metalloid/device.h"

/// For calling a vendor's library on a device's arrays and streams.
namespace metalloid::detail {

/// A function of a shared library, which is loaded on first use and then kept.
/// For a CUDA device, the library is looked for where NVIDIA's are. Null if
/// either is missing.
void* find_native_function(const Device& device, const std::string& library,
                           const char* name);

/// Calls `work` with a CUDA device's context current. Others have none.
void with_native_context(const Device& device,
                         const std::function<void()>& work);

/// The most groups that a kernel of ours can join by <metalloid_clusters.h>. It
/// is 1 on a device that has no clusters.
uint32_t max_cluster_size(const Device& device);

}  // namespace metalloid::detail
