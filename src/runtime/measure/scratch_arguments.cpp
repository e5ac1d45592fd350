#include "runtime/measure/scratch_arguments.h"

#include <algorithm>
#include <array>

namespace metalloid::detail {
namespace {

constexpr uint64_t guard_bytes = 65536;
constexpr uint8_t guard_byte = 0xc7;

// A copy keeps its original's place within a page, on which speed can depend.
constexpr uint64_t page_bytes = 4096;

}  // namespace

ScratchArguments::ScratchArguments(const KernelState& kernel,
                                   std::span<const Argument> arguments)
    : device_(*kernel.device), arguments_(arguments.begin(), arguments.end()) {
  std::vector<Region> singles;
  for (size_t index = 0; index < arguments.size(); ++index) {
    const Array* array = array_in(arguments[index]);
    if (array != nullptr && array->size() != 0) {
      singles.push_back({state_of(*array).reach, {index}});
    }
  }
  std::ranges::sort(singles, {},
                    [](const Region& region) { return region.original.begin; });
  for (Region& single : singles) {
    if (regions_.empty() ||
        !regions_.back().original.overlaps(single.original)) {
      regions_.push_back(std::move(single));
      continue;
    }
    Region& last = regions_.back();
    last.original.end = std::max(last.original.end, single.original.end);
    last.arguments.push_back(single.arguments.front());
  }
  std::erase_if(regions_, [&](const Region& region) {
    return std::ranges::none_of(region.arguments, [&](size_t index) {
      return is_rehearsed(kernel, index);
    });
  });
  for (Region& region : regions_) {
    copy_region(region);
  }
}

void ScratchArguments::copy_region(Region& region) {
  const Extent& original = region.original;
  const uint64_t room = original.size_bytes() + 2 * guard_bytes + page_bytes;
  region.memory = device_.backend.allocate(room);
  auto* start = static_cast<std::byte*>(region.memory.get());
  device_.default_queue->fill(start, guard_byte, room);
  const uint64_t shift =
      (original.begin - reinterpret_cast<uintptr_t>(start)) % page_bytes;
  region.copy = start + guard_bytes + shift;

  for (const size_t index : region.arguments) {
    ArrayState array = state_of(*array_in(arguments_[index]));
    const uint64_t offset =
        reinterpret_cast<uintptr_t>(array.data) - original.begin;
    region.source = array.data - offset;
    array.data = region.copy + offset;
    array.owner = region.memory;
    array.is_writable = true;
    lay_out(array, "copy");
    array.memory = array.reach;
    const Array copy = array_of(std::move(array));
    arguments_[index] = std::holds_alternative<Strided>(arguments_[index].value)
                            ? Argument(strided(copy))
                            : Argument(copy);
  }
}

void ScratchArguments::restore(size_t argument) const {
  for (const Region& region : regions_) {
    if (std::ranges::count(region.arguments, argument) != 0) {
      device_.default_queue->copy(region.copy, region.source,
                                  region.original.size_bytes());
    }
  }
}

std::optional<size_t> ScratchArguments::take_overrun() const {
  std::optional<size_t> overrun;
  std::vector<uint8_t> bytes(guard_bytes);
  const std::vector<uint8_t> untouched(guard_bytes, guard_byte);
  for (const Region& region : regions_) {
    for (std::byte* guard : {region.copy - guard_bytes,
                             region.copy + region.original.size_bytes()}) {
      device_.default_queue->read(bytes.data(), guard, guard_bytes);
      if (bytes != untouched) {
        overrun = region.arguments.front();
        device_.default_queue->fill(guard, guard_byte, guard_bytes);
      }
    }
  }
  return overrun;
}

}  // namespace metalloid::detail
