#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace metalloid::backend::cpu {

/// The cores that Linux's cgroups, of either version, let this process keep
/// busy, rounded up. Nothing without a quota. Paths are taken below `root`.
std::optional<uint64_t> cores_in_quota(const std::string& root = "");

}  // namespace metalloid::backend::cpu
