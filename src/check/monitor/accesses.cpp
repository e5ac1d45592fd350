#include "check/monitor/accesses.h"

#include <cstring>

namespace metalloid::check {
namespace {

// Each page that a stray access touches costs memory.
constexpr size_t most_stray_pages = 16384;

constexpr uint64_t spare_bytes = uint64_t{1} << 20;

}  // namespace

Fault Accesses::fault_of(Cause cause, Access access) const {
  return {.cause = cause,
          .access = access,
          .site = last_site_,
          .thread = order_.running()};
}

void Accesses::touch_other(Access access, bool is_use, const void* pointer,
                           uint64_t size) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  if (own_->is_exposed(address, size)) {
    if (access == Access::write || access == Access::atomic_write) {
      own_->write(pointer, size);
    } else {
      read_local(pointer, size, is_use, last_site_);
    }
    return;
  }
  Fault fault = fault_of(Cause::outside_everything, access);
  fault.a = address;
  if (own_->is_near_exposed(address)) {
    fault.cause = Cause::outside_private;
  } else if (const Region* region = regions_.guess(address)) {
    fault.cause = Cause::outside_buffer;
    region->describe(fault, static_cast<int64_t>(address - region->start));
  }
  recorder_.stop_at(fault);
}

void Accesses::read_local(const void* pointer, uint64_t size, bool is_use,
                          Site site) {
  if (const auto* found = own_->find_unwritten(pointer, size, is_use)) {
    last_site_ = site;
    Fault fault = fault_of(Cause::uninitialized_private, Access::read);
    fault.buffer = found->declared->name;
    fault.buffer_bytes = found->declared->size;
    fault.element_bytes = found->declared->element_size;
    fault.offset = static_cast<int64_t>(reinterpret_cast<uintptr_t>(pointer) -
                                        found->start);
    recorder_.add(fault, size);
  }
}

void* Accesses::stray_private(uint64_t size, Site site) {
  last_site_ = site;
  const Fault fault = fault_of(Cause::outside_private, Access::read);
  if (size > spare_bytes) {
    recorder_.stop_at(fault);
  }
  recorder_.add(fault);
  if (spare_.get() == nullptr) {
    spare_ = Mapping(spare_bytes);
  }
  return std::memset(spare_.get(), 0, size);
}

void Accesses::stray(const Region& region, Access access, uint64_t offset,
                     uint64_t size) {
  // An access that starts inside is reported from its first byte outside.
  const uint64_t inside =
      offset < region.size_bytes ? region.size_bytes - offset : 0;
  Fault fault = fault_of(Cause::outside_buffer, access);
  region.describe(fault, static_cast<int64_t>(offset + inside));
  stray_pages_.insert((region.start + offset) >> ShadowPage::bits);
  if (stray_pages_.size() > most_stray_pages) {
    recorder_.stop_at(fault);
  }
  recorder_.add(fault, size - inside);
  if (inside != 0 && access == Access::write && region.pages != nullptr) {
    races_.write({region, offset, inside, fault.site});
  }
}

void Accesses::misalign(const Region& region, Access access, uint64_t offset,
                        uint64_t size, uint32_t alignment) {
  // A GPU aligns each buffer, whatever the host's allocator did.
  for (const Region::View& view : region.views) {
    if ((offset - view.pointer) % alignment == 0) {
      return;
    }
  }
  Fault fault = fault_of(Cause::misaligned, access);
  fault.a = size;
  region.describe(fault, static_cast<int64_t>(offset));
  recorder_.add(fault, size);
}

void Accesses::write_const(const Region& region, Access access,
                           uint64_t offset) {
  Fault fault = fault_of(Cause::write_to_const, access);
  region.describe(fault, static_cast<int64_t>(offset));
  recorder_.stop_at(fault);
}

}  // namespace metalloid::check
