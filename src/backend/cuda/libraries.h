#pragma once

#include <optional>
#include <string>

namespace metalloid::backend::cuda {

/// Searched for NVIDIA's libraries from now on, after the loader's own folders.
void add_library_folder(std::string path);

/// The file for a name such as "libcublas.so.13", from those folders too.
std::optional<std::string> find_nvidia_library(const std::string& name);

}  // namespace metalloid::backend::cuda
