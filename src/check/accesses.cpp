#include "check/accesses.h"

namespace metalloid::check {
namespace {

// Each page that a stray access touches costs memory.
constexpr size_t most_stray_pages = 16384;

}  // namespace

Fault Accesses::fault_of(Cause cause, Access access, const void* pc) const {
  return {.cause = cause,
          .access = access,
          .site = recorder_.site_of(pc),
          .thread = order_.running()};
}

void Accesses::touch_other(Access access, uintptr_t address, const void* pc) {
  if (operation_ != nullptr) {
    return;
  }
  for (const auto& [start, size_bytes] : allowed_) {
    if (address - start < size_bytes) {
      return;
    }
  }
  Fault fault = fault_of(Cause::outside_everything, access, pc);
  fault.a = address;
  if (const Region* region = regions_.guess(address)) {
    fault.cause = Cause::outside_buffer;
    region->describe(fault, static_cast<int64_t>(address - region->start));
  }
  recorder_.stop_at(fault);
}

void Accesses::touch_private(Access access, const void* pointer, uint64_t size,
                             const void* pc) {
  const auto address = reinterpret_cast<uintptr_t>(pointer);
  if (access != Access::read) {
    own_->privates.write(address, size);
  } else if (const auto* found = own_->privates.find_unwritten(pointer, size)) {
    Fault fault = fault_of(Cause::uninitialized_private, access, pc);
    fault.buffer = found->declared.name;
    fault.buffer_bytes = found->declared.size;
    fault.element_bytes = found->declared.element_size;
    fault.offset = static_cast<int64_t>(address - found->start);
    recorder_.add(fault, size);
  }
}

void Accesses::stray(const Region& region, Access access, uint64_t offset,
                     uint64_t size) {
  // An access that starts inside is reported from its first byte outside.
  const uint64_t inside =
      offset < region.size_bytes ? region.size_bytes - offset : 0;
  Fault fault = fault_of(Cause::outside_buffer, access, last_pc_);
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
                        uint64_t size) {
  // A GPU aligns each buffer, whatever the host's allocator did.
  const uint64_t alignment = size == 16 && region.may_have_padding ? 8 : size;
  for (const Region::View& view : region.views) {
    if ((offset - view.pointer) % alignment == 0) {
      return;
    }
  }
  Fault fault = fault_of(Cause::misaligned, access, last_pc_);
  fault.a = size;
  region.describe(fault, static_cast<int64_t>(offset));
  recorder_.add(fault, size);
}

void Accesses::write_const(const Region& region, Access access,
                           uint64_t offset) {
  Fault fault = fault_of(Cause::write_to_const, access, last_pc_);
  region.describe(fault, static_cast<int64_t>(offset));
  recorder_.stop_at(fault);
}

}  // namespace metalloid::check
