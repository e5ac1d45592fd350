#include "runtime/tuned_sizes.h"

#include "base/format.h"
#include "base/hash.h"
#include "base/never_destroyed.h"
#include "cache/location.h"
#include "plan/group_size.h"
#include "runtime/build.h"

namespace metalloid::detail {
namespace {

uint64_t packed(const Size3& size) {
  return size.x << 32 | size.y << 16 | size.z;
}

}  // namespace

TunedSizes& TunedSizes::of(const DeviceState& device,
                           const backend::KernelSource& source) {
  constinit static NeverDestroyed<OnceMap<std::string, TunedSizes>> instances;
  // No compiler's version is in the key: a winner outlives an upgrade.
  const DeviceInfo& info = device.backend.info();
  const std::string key = Hasher()
                              .add(code_key(source))
                              .add(static_cast<uint64_t>(info.target))
                              .add(info.description)
                              .add(info.compute_units)
                              .add(device.limits.max_group_size)
                              .hex();
  const std::optional<std::string> folder = cache::active_folder_path();
  return instances->get(key + folder.value_or(""),
                        [&] { return TunedSizes(key, folder); });
}

std::optional<Size3> TunedSizes::find(const Size3& threads) {
  const uint64_t bits = slot_for(threads).load(std::memory_order_relaxed);
  if (bits == 0) {
    return std::nullopt;
  }
  return Size3{bits >> 32, bits >> 16 & 0xffff, bits & 0xffff};
}

std::string TunedSizes::put(const cache::TuningRecord& record) {
  slot_for(record.threads) = packed(record.group_size);
  if (!folder_) {
    return "the cache is off";
  }
  return cache::TuningStore(*folder_).put(key_for(record.threads), record);
}

std::string TunedSizes::key_for(const Size3& threads) const {
  return formatted("{}-{:06x}", key_, planner::grid_class(threads));
}

std::atomic<uint64_t>& TunedSizes::slot_for(const Size3& threads) {
  return slots_.get(planner::grid_class(threads), [&]() -> uint64_t {
    const auto size = folder_
                          ? cache::TuningStore(*folder_).find(key_for(threads))
                          : std::nullopt;
    return size ? packed(*size) : 0;
  });
}

}  // namespace metalloid::detail
