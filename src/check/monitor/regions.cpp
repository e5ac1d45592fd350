#include "check/monitor/regions.h"

#include <algorithm>

#include "base/format.h"
#include "base/numerals.h"
#include "metalloid/error.h"

namespace metalloid::check {
namespace {

// A window holds any 32-bit index of 32-byte elements, signed or not.
constexpr int most_window_bits = 38;
constexpr int address_space_bits = 45;

// Keeps a large power of two from leading from one region into another.
constexpr uint64_t stagger_bytes = uint64_t{0x1357} << 16;

void* pointer_to(uintptr_t address) { return reinterpret_cast<void*>(address); }

}  // namespace

void Region::describe(Fault& fault, int64_t offset) const {
  const bool writes =
      fault.access == Access::write || fault.access == Access::atomic_write;
  const auto fitness = [&](const View& view) {
    const int64_t distance =
        std::max({int64_t{0}, static_cast<int64_t>(view.begin) - offset,
                  offset + 1 - static_cast<int64_t>(view.end)});
    return std::pair(-distance, view.is_writable == writes);
  };
  const View& view = *std::ranges::max_element(views, {}, fitness);
  fault.is_threadgroup = is_threadgroup;
  fault.buffer = view.name;
  fault.buffer_bytes = view.end - view.begin;
  fault.element_bytes = view.element_bytes;
  fault.offset = offset - static_cast<int64_t>(view.pointer);
}

Regions::Regions(const Launch& launch, std::span<__rt::Variable> variables)
    : arguments_(launch.parameter_count) {
  const uint64_t most = launch.buffers.size() + variables.size() + 1;
  window_bits_ =
      std::min(most_window_bits,
               address_space_bits - static_cast<int>(std::bit_width(most)));
  windows_ = Mapping(most << window_bits_);
  base_ = reinterpret_cast<uintptr_t>(windows_.get());
  regions_.reserve(most);

  for (__rt::Variable& variable : variables) {
    variable.address = add_threadgroup(variable);
  }
  std::vector<const Buffer*> sorted;
  for (const Buffer& buffer : launch.buffers) {
    if (buffer.is_threadgroup) {
      arguments_[buffer.position] = add_threadgroup(
          {buffer.name.c_str(), buffer.size_bytes, buffer.element_size_bytes,
           buffer.may_have_padding ? __rt::Form::users_struct
                                   : __rt::Form::plain});
    } else if (buffer.size_bytes == 0) {
      add_overlapping({&buffer});
    } else {
      sorted.push_back(&buffer);
    }
  }
  std::ranges::stable_sort(sorted, {}, &Buffer::start);
  for (auto first = sorted.begin(); first != sorted.end();) {
    auto last = first + 1;
    for (const std::byte* end = (*first)->start + (*first)->size_bytes;
         last != sorted.end() && (*last)->start < end; ++last) {
      end =
          std::max<const std::byte*>(end, (*last)->start + (*last)->size_bytes);
    }
    add_overlapping({first, last});
    first = last;
  }
}

Region& Regions::add(uint64_t size_bytes, uint64_t offset_in_page,
                     bool is_writable) {
  const uint64_t window = uint64_t{1} << window_bits_;
  if (size_bytes > window / 2) {
    throw DeviceError(
        formatted("[check] A buffer has {}, but the checker's limit is {}. "
                  "Check a smaller launch.",
                  count_of(size_bytes, "byte"), with_commas(window / 2)));
  }
  Region& region = regions_.emplace_back();
  region.start = base_ + count_ * window + window / 4 +
                 (count_ * stagger_bytes) % (window / 8) + offset_in_page;
  region.size_bytes = size_bytes;
  if (is_writable) {
    region.shadow =
        Mapping((size_bytes / ShadowPage::bytes + 1) * sizeof(ShadowPage));
    region.pages = region.shadow.get<ShadowPage>();
  }
  ++count_;
  return region;
}

void Regions::add_overlapping(const std::vector<const Buffer*>& buffers) {
  std::byte* const start = buffers.front()->start;
  std::vector<Region::View> views;
  uint64_t size_bytes = 0;
  for (const Buffer* buffer : buffers) {
    const auto begin = static_cast<uint64_t>(buffer->start - start);
    views.push_back({buffer->name.c_str(), begin, begin + buffer->size_bytes,
                     begin + buffer->pointer_offset_bytes,
                     buffer->element_size_bytes, buffer->is_writable,
                     buffer->is_output, buffer->may_have_padding});
    size_bytes = std::max(size_bytes, views.back().end);
  }
  const bool is_writable =
      std::ranges::any_of(views, &Region::View::is_writable);
  Region& region =
      add(size_bytes, reinterpret_cast<uintptr_t>(start) % page_bytes(),
          is_writable);
  region.starts_unwritten =
      std::ranges::all_of(views, &Region::View::is_output);
  region.may_have_padding =
      std::ranges::any_of(views, &Region::View::may_have_padding);
  region.views = views;
  move_pages(static_cast<std::byte*>(pointer_to(region.start)), start,
             size_bytes, is_writable);
  for (size_t index = 0; index < buffers.size(); ++index) {
    arguments_[buffers[index]->position] =
        pointer_to(region.start + views[index].pointer);
  }
}

const Region* Regions::guess(uintptr_t address) const {
  const uint64_t mask = (uint64_t{1} << window_bits_) - 1;
  for (const Region& region : regions_) {
    if (((address - region.start) & mask) < region.size_bytes + 65536) {
      return &region;
    }
  }
  return nullptr;
}

void* Regions::add_threadgroup(const __rt::Variable& variable) {
  Region& region = add(variable.size, 0, true);
  region.is_threadgroup = true;
  region.starts_unwritten = true;
  region.may_have_padding = variable.form != __rt::Form::plain;
  region.views = {{variable.name, 0, variable.size, 0, variable.element_size,
                   true, false, region.may_have_padding}};
  return pointer_to(region.start);
}

}  // namespace metalloid::check
