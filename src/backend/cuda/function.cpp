#include "backend/cuda/function.h"

#include <algorithm>
#include <bit>
#include <forward_list>

#include "backend/cuda/queue.h"
#include "backend/geometry.h"
#include "base/small_buffer.h"

namespace metalloid::backend::cuda {
namespace {

int attribute_of(const Driver& driver, Handle function,
                 FunctionAttribute which) {
  int value = 0;
  driver.check(driver.function_attribute(&value, which, function), "load");
  return value;
}

/// The first of the usual sizes that keeps the most threads resident.
int best_block_size(const Driver& driver, Handle function, int limit) {
  int best_size = std::min(limit, 256);
  int most_threads = 0;
  for (const int size : {256, 128, 512, 64}) {
    int blocks = 0;
    if (size <= limit) {
      driver.check(driver.resident_blocks(&blocks, function, size, 0), "load");
    }
    if (blocks * size > most_threads) {
      most_threads = blocks * size;
      best_size = size;
    }
  }
  return best_size;
}

std::array<unsigned, 3> narrow(const Size3& size) {
  return {static_cast<unsigned>(size.x), static_cast<unsigned>(size.y),
          static_cast<unsigned>(size.z)};
}

}  // namespace

LoadedKernel::LoadedKernel(const Context& context, const msl::CudaCode& cubin,
                           const msl::Entry& entry)
    : entry(*new msl::Entry(entry)), name(entry.name) {
  const Driver& driver = context.driver();
  const Context::SetupScope scope(context);
  Handle module = nullptr;
  driver.check(driver.load_module(&module, cubin.code.data()), "load");
  driver.check(driver.find_function(&function, module,
                                    msl::cuda_symbol(entry.name).c_str()),
               "load");

  const int limit =
      attribute_of(driver, function, FunctionAttribute::max_block_size);
  const int static_bytes =
      attribute_of(driver, function, FunctionAttribute::static_shared_bytes);
  info.max_block_size = static_cast<uint64_t>(limit);
  info.preferred_block_size =
      static_cast<uint64_t>(best_block_size(driver, function, limit));
  info.static_memory_bytes = static_cast<uint64_t>(static_bytes);

  if (cubin.notes.added_memory_bytes != 0 ||
      std::any_of(entry.parameters.begin(), entry.parameters.end(),
                  msl::is_host_sized_memory)) {
    const int room =
        context.attribute(DeviceAttribute::max_shared_bytes_by_opt_in) -
        static_bytes;
    driver.check(
        driver.set_function_attribute(
            function, FunctionAttribute::max_dynamic_shared_bytes, room),
        "load");
  }
}

CudaFunction::CudaFunction(const Context& context, const LoadedKernel& kernel,
                           const msl::Entry& entry, const Variant& variant,
                           msl::CodeNotes notes, uint64_t compute_units)
    : context_(context),
      kernel_(kernel),
      added_memory_bytes_(notes.added_memory_bytes),
      reviser_(std::move(notes), entry, compute_units),
      has_flat_blocks_(variant.computes_numbering) {
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    if (is_host_sized_memory(entry.parameters[index])) {
      slots_.push_back({index, Passing::offset});
    } else if (is_buffer(entry.parameters[index])) {
      const bool is_value = variant.passing_of(index) != Variant::by_address;
      slots_.push_back({index, is_value ? Passing::value : Passing::address});
    }
  }
}

/// `upload` takes a host value, and gives where its device address is kept.
template <class Upload, class Take>
void CudaFunction::for_each_slice(const Launch& launch, Upload upload,
                                  Take take) const {
  __rt::Geometry geometry;
  SmallBuffer<const void*, 64> values(slots_.size() + 2);
  values[0] = &geometry;
  // The guards' own fields take the place of one parameter's bounds.
  SmallBuffer<__rt::Bounds, 64> guards(1 + launch.bindings.size());
  guards[0] = std::bit_cast<__rt::Bounds>(
      __rt::Guards{context_.fault_report().device_address(), &kernel_.entry});
  for (size_t index = 0; index < launch.bindings.size(); ++index) {
    guards[index + 1] = {launch.bindings[index].lead_bytes,
                         launch.bindings[index].bounds_bytes};
  }
  values[slots_.size() + 1] = guards.data();
  for (size_t index = 0; index < slots_.size(); ++index) {
    const Binding& binding = launch.bindings[slots_[index].parameter];
    const void*& value = values[index + 1];
    if (slots_[index].passing == Passing::offset) {
      value = &binding.offset_bytes;
    } else if (slots_[index].passing == Passing::value) {
      value = binding.address;
    } else if (binding.is_host_value) {
      value = upload(binding);
    } else {
      value = &binding.address;
    }
  }

  const Plan& plan = launch.plan;
  const Size3& size = plan.block_size;
  const Size3 block = has_flat_blocks_ ? Size3{size.x * size.y * size.z} : size;
  const uint64_t slice_count = plan.slice_count();
  for (uint64_t index = 0; index < slice_count; ++index) {
    const Slice slice = plan.slice(index);
    geometry = geometry_of(plan, slice);
    take(KernelLaunch{.function = kernel_.function,
                      .grid = narrow(slice.blocks),
                      .block = narrow(block),
                      .shared_bytes = static_cast<unsigned>(std::max(
                          launch.host_sized_memory_bytes, added_memory_bytes_)),
                      .parameters = const_cast<void**>(values.data())});
  }
}

void CudaFunction::launch(const Launch& launch, Queue& queue) const {
  struct Uploaded {
    Memory memory;
    void* address = memory.get();
  };
  auto& stream = static_cast<CudaQueue&>(queue);
  std::forward_list<Uploaded> uploads;
  const Context::Scope scope(context_);
  stream.throw_earlier_fault();
  for_each_slice(
      launch,
      [&](const Binding& value) {
        uploads.push_front({stream.upload(value.address, value.size_bytes)});
        return &uploads.front().address;
      },
      [&](const KernelLaunch& slice) {
        stream.note_launch(kernel_.name);
        stream.check(context_.driver().launch(
                         slice.function, slice.grid[0], slice.grid[1],
                         slice.grid[2], slice.block[0], slice.block[1],
                         slice.block[2], slice.shared_bytes,
                         stream.native_handle(), slice.parameters, nullptr),
                     "launch");
      });
}

bool CudaFunction::needs_upload(const Launch& launch) const {
  return std::ranges::any_of(slots_, [&](const Slot& slot) {
    return slot.passing == Passing::address &&
           launch.bindings[slot.parameter].is_host_value;
  });
}

void CudaFunction::describe(
    const Launch& launch,
    const std::function<void(const KernelLaunch&)>& take) const {
  for_each_slice(
      launch, [](const Binding&) { return nullptr; }, std::cref(take));
}

}  // namespace metalloid::backend::cuda
