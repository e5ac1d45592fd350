// The part of Accesses that finds what an access is to, and whether it may be.

#include <algorithm>

#include "check/monitor/memory/accesses.h"

namespace metalloid::check {
namespace {

// Each page that a stray access touches costs memory.
constexpr size_t most_stray_pages = 16384;

uintptr_t number_of(const void* address) {
  return reinterpret_cast<uintptr_t>(address);
}

bool is_inside(uint64_t offset, uint64_t size, uint64_t limit) {
  return offset < limit && size <= limit - offset;
}

}  // namespace

Fault Accesses::fault_of(Cause cause, Access access, Site site) const {
  return {.cause = cause,
          .access = access,
          .site = site,
          .thread = order_.running()};
}

void Accesses::report_outside(Region& region, const Region::View* view,
                              const Request& request, Access access) {
  const uint64_t offset = number_of(request.address) - region.start;
  const uint64_t begin = view != nullptr ? view->begin : 0;
  const uint64_t end = view != nullptr ? view->end : region.size_bytes;
  // An access that starts inside is reported from its first byte outside.
  const uint64_t inside = offset >= begin && offset < end ? end - offset : 0;
  Fault fault = fault_of(Cause::outside_buffer, access, request.site);
  region.describe(fault, static_cast<int64_t>(offset + inside), view);
  stray_pages_.insert(number_of(request.address) >> ShadowPage::bits);
  if (regions_.find(number_of(request.address)) == nullptr ||
      request.size > Privates::spare_bytes ||
      stray_pages_.size() > most_stray_pages) {
    recorder_.stop_at(fault);
  }
  recorder_.add(fault, request.size - inside);
  if (inside != 0 && access == Access::write && region.pages != nullptr) {
    races_.write({region, offset, inside, request.site});
  }
}

/// For an address that is in no region's window, and is not private.
void Accesses::find_other(const Request& request, Access access) {
  const uintptr_t address = number_of(request.address);
  Fault fault = fault_of(Cause::outside_everything, access, request.site);
  fault.a = address;
  if (std::ranges::any_of(variables_, [&](const __rt::Variable& table) {
        return table.role == __rt::Role::table &&
               is_inside(address - number_of(table.address), request.size,
                         table.size);
      })) {
    if (!is_write(access)) {
      return;
    }
    fault.cause = Cause::write_to_const;
    fault.buffer = "a constant";
  } else if (const Region* region = regions_.guess(address)) {
    fault.cause = Cause::outside_buffer;
    region->describe(fault, static_cast<int64_t>(address - region->start));
  }
  recorder_.stop_at(fault);
}

void Accesses::check_alignment(const Region& region, const Request& request,
                               Access access) {
  const uint64_t offset = number_of(request.address) - region.start;
  // A GPU aligns each buffer, whatever the host's allocator did.
  if ((offset & (request.alignment - 1)) == 0 ||
      std::ranges::any_of(region.views, [&](const Region::View& view) {
        return (offset - view.pointer) % request.alignment == 0;
      })) {
    return;
  }
  Fault fault = fault_of(Cause::misaligned, access, request.site);
  fault.a = request.size;
  region.describe(fault, static_cast<int64_t>(offset));
  recorder_.add(fault, request.size);
}

Accesses::Target Accesses::find_target(const Request& request, Access access) {
  last_site_ = request.site;
  const uintptr_t address = number_of(request.address);
  auto [region, view] = regions_.place_of(request.row);
  if (request.size == 0) {
    return {};
  }
  if (region == nullptr && privates_.holds(request.address, request.size)) {
    return {.is_private = true};
  }
  region = region != nullptr ? region : regions_.find(address);
  if (region == nullptr) {
    find_other(request, access);
    return {};
  }
  const uint64_t offset = address - region->start;
  if (view != nullptr ? !is_inside(offset - view->begin, request.size,
                                   view->end - view->begin)
                      : !is_inside(offset, request.size, region->size_bytes)) {
    report_outside(*region, view, request, access);
    return {};
  }
  check_alignment(*region, request, access);
  if (region->pages != nullptr) {
    return {region};
  }
  if (is_write(access)) {
    Fault fault = fault_of(Cause::write_to_const, access, request.site);
    region->describe(fault, static_cast<int64_t>(offset), view);
    recorder_.stop_at(fault);
  }
  return {};
}

/// Whether a pointer to a member may go where this one has.
bool Accesses::is_excused(const Request& request, const void* start,
                          const Region* region) {
  const __rt::Variable& part = variables_[request.row];
  const uint64_t offset = number_of(request.address) - number_of(start);
  if (region == nullptr || region->is_threadgroup) {
    return false;
  }
  // In a buffer, kernels step from one record's member to another's.
  const auto size =
      static_cast<int64_t>(std::max<uint64_t>(part.record_size, 1));
  const auto in_record = static_cast<uint64_t>(
      (static_cast<int64_t>(offset) % size + size) % size);
  return part.role != __rt::Role::array_member ||
         part.size == part.record_size ||
         is_inside(in_record, request.size, part.size) ||
         !is_inside(number_of(request.address) - region->start, request.size,
                    region->size_bytes);
}

void* Accesses::stray(const Request& request, Access access,
                      const void* start) {
  void* const address = const_cast<void*>(request.address);
  const __rt::Variable& part = variables_[request.row];
  if (request.size == 0) {
    return address;
  }
  if (const auto [region, view] = regions_.place_of(request.row);
      region != nullptr) {
    report_outside(*region, view, request, access);
    return privates_.spare(request.size);
  }
  const Region* region = regions_.find(number_of(start));
  if (is_excused(request, start, region)) {
    return address;
  }
  const uint64_t offset = number_of(address) - number_of(start);
  const bool is_among_likes =
      part.role == __rt::Role::other_member &&
      is_inside(offset + part.like_before, request.size,
                part.like_before + part.size + part.like_after);
  Fault fault =
      fault_of(is_among_likes ? Cause::next_member : Cause::outside_part,
               access, request.site);
  if (request.row != 0) {
    fault.buffer = part.name;
    fault.buffer_bytes = part.size;
    fault.element_bytes = part.element_size;
    fault.offset =
        static_cast<int64_t>(offset < part.size ? part.size : offset);
    fault.a = part.role == __rt::Role::local ? 0 : 1;
  }
  if (request.size > Privates::spare_bytes) {
    recorder_.stop_at(fault);
  }
  recorder_.add(fault);
  return is_among_likes ? address : privates_.spare(request.size);
}

}  // namespace metalloid::check
