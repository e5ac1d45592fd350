#include "check/monitor/memory/regions.h"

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

void Region::describe(Fault& fault, int64_t offset, const View* view) const {
  const auto fitness = [&](const View& each) {
    const int64_t distance =
        std::max({int64_t{0}, static_cast<int64_t>(each.begin) - offset,
                  offset + 1 - static_cast<int64_t>(each.end)});
    return std::pair(-distance, each.is_writable == is_write(fault.access));
  };
  view =
      view != nullptr ? view : &*std::ranges::max_element(views, {}, fitness);
  fault.is_threadgroup = is_threadgroup;
  fault.buffer = view->name;
  fault.buffer_bytes = view->end - view->begin;
  fault.element_bytes = view->element_bytes;
  fault.offset = offset - static_cast<int64_t>(view->pointer);
}

Regions::Regions(const Launch& launch, std::span<__rt::Variable> variables)
    : launch_(launch),
      variables_(variables),
      places_(variables.size()),
      arguments_(launch.parameter_count) {
  const auto is_declared = [](const __rt::Variable& variable) {
    return variable.role == __rt::Role::threadgroup && variable.parameter == 0;
  };
  const uint64_t most =
      launch.buffers.size() + 1 +
      static_cast<uint64_t>(std::ranges::count_if(variables, is_declared));
  window_bits_ =
      std::min(most_window_bits,
               address_space_bits - static_cast<int>(std::bit_width(most)));
  windows_ = Mapping(most << window_bits_);
  base_ = reinterpret_cast<uintptr_t>(windows_.get());
  regions_.reserve(most);

  for (__rt::Row row = 0; row < variables.size(); ++row) {
    if (const __rt::Variable& variable = variables[row];
        is_declared(variable)) {
      add_threadgroup(row, variable.name, variable.size, variable.element_size);
    }
  }
  std::vector<const Buffer*> sorted;
  for (const Buffer& buffer : launch.buffers) {
    if (buffer.is_threadgroup) {
      arguments_[buffer.position] =
          add_threadgroup(row_of(buffer), buffer.name.c_str(),
                          buffer.size_bytes, buffer.element_size_bytes);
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
                     buffer->is_output,
                     variables_[row_of(*buffer)].value_bits});
    size_bytes = std::max(size_bytes, views.back().end);
  }
  const bool is_writable =
      std::ranges::any_of(views, &Region::View::is_writable);
  Region& region =
      add(size_bytes, reinterpret_cast<uintptr_t>(start) % page_bytes(),
          is_writable);
  region.starts_unwritten =
      std::ranges::all_of(views, &Region::View::is_output);
  region.views = views;
  move_pages(static_cast<std::byte*>(pointer_to(region.start)), start,
             size_bytes, is_writable);
  for (size_t index = 0; index < buffers.size(); ++index) {
    arguments_[buffers[index]->position] =
        pointer_to(region.start + views[index].pointer);
    place(row_of(*buffers[index]), region, region.views[index]);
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

void* Regions::add_threadgroup(__rt::Row row, const char* name,
                               uint64_t size_bytes, uint64_t element_bytes) {
  Region& region = add(size_bytes, 0, true);
  region.is_threadgroup = true;
  region.starts_unwritten = true;
  region.views = {{name, 0, size_bytes, 0, element_bytes, true, false,
                   variables_[row].value_bits}};
  place(row, region, region.views[0]);
  return pointer_to(region.start);
}

void Regions::place(__rt::Row row, Region& region, const Region::View& view) {
  __rt::Variable& variable = variables_[row];
  variable.address = pointer_to(region.start + view.begin);
  variable.size = view.end - view.begin;
  variable.quiet_size = region.pages == nullptr ? variable.size : 0;
  variable.region = region.pages != nullptr ? &region : nullptr;
  places_[row] = {&region, &view};
  region.sole_row = region.views.size() == 1 ? row : 0;
}

__rt::Row Regions::row_of(const Buffer& buffer) const {
  const auto number =
      static_cast<uint32_t>(&buffer - launch_.buffers.data()) + 1;
  return static_cast<__rt::Row>(
      std::ranges::find(variables_, number, &__rt::Variable::parameter) -
      variables_.begin());
}

}  // namespace metalloid::check
