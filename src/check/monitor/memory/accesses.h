#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "check/monitor/memory/pointers.h"
#include "check/monitor/memory/privates.h"
#include "check/monitor/memory/races.h"

namespace metalloid::check {

/// Sorts each access by the memory that it touches, checks its bounds, and
/// moves the shadows of undefined values with it. See __rt::Hooks.
class Accesses {
 public:
  /// `row` is 0 unless the pointer is known to be made of that variable's.
  struct Request {
    const void* address;
    uint64_t size;
    uint32_t alignment;
    __rt::Row row;
    Site site;
  };

  Accesses(const Program& program, Regions& regions, Order& order,
           Origins& origins, Recorder& recorder)
      : hooks_(program.hooks()),
        variables_(program.variables()),
        regions_(regions),
        order_(order),
        origins_(origins),
        recorder_(recorder),
        races_(program, order, recorder) {}

  [[gnu::always_inline]] Tag read(const void* address, uint64_t size,
                                  uint32_t alignment, __rt::Row row,
                                  Site site) {
    const Region* region = plain_region_of(address, size, alignment, row);
    if (region != nullptr &&
        races_.try_read(*region,
                        reinterpret_cast<uintptr_t>(address) - region->start,
                        size, site)) {
      return 0;
    }
    return read_rare(address, size, alignment, row, site);
  }

  [[gnu::always_inline]] void write(const void* address, uint64_t size,
                                    uint32_t alignment, __rt::Row row,
                                    Site site, Tag tag) {
    const Region* region = plain_region_of(address, size, alignment, row);
    if (region == nullptr || tag != 0 ||
        !races_.try_write(*region,
                          reinterpret_cast<uintptr_t>(address) - region->start,
                          size, site)) {
      write_rare(address, size, alignment, row, site, tag);
    }
  }

  void fill(const Request& request, Tag tag);
  Tag atomic(const Request& request, uint32_t flags, uint64_t operand);
  void hold(const Request& request);
  void copy(const Request& request);
  void* stray(const Request& request, Access access, const void* start);

  /// The row of the only variable in this address's window, or 0.
  __rt::Row row_near(const void* address) {
    const Region* region = regions_.find(reinterpret_cast<uintptr_t>(address));
    return region != nullptr ? region->sole_row : 0;
  }

  /// Call it before the running thread stops.
  void settle() { races_.settle(); }
  Privates& privates() { return privates_; }
  Pointers& pointers() { return pointers_; }
  Site last_site() const { return last_site_; }

 private:
  /// What an access turns out to be to.
  struct Target {
    /// Only if the kernel may write it.
    Region* region = nullptr;
    bool is_private = false;
  };

  /// For the usual access: within a known variable that may be written, and
  /// that has been given no undefined values.
  const Region* plain_region_of(const void* address, uint64_t size,
                                uint32_t alignment, __rt::Row row) {
    const __rt::Variable& variable = variables_[row];
    const auto* region = static_cast<const Region*>(variable.region);
    const uint64_t offset = reinterpret_cast<uintptr_t>(address) -
                            reinterpret_cast<uintptr_t>(variable.address);
    ++hooks_.accesses;
    return region != nullptr && offset < variable.size &&
                   size <= variable.size - offset &&
                   (offset & (alignment - 1)) == 0 && !region->has_undefined
               ? region
               : nullptr;
  }

  static Races::Touch touch_of(Region& region, const Request& request) {
    return {region, reinterpret_cast<uintptr_t>(request.address) - region.start,
            request.size, request.site};
  }

  Fault fault_of(Cause cause, Access access, Site site) const;
  Target find_target(const Request& request, Access access);
  void find_other(const Request& request, Access access);
  void report_outside(Region& region, const Region::View* view,
                      const Request& request, Access access);
  void check_alignment(const Region& region, const Request& request,
                       Access access);
  bool is_excused(const Request& request, const void* start,
                  const Region* region);

  Tag read_rare(const void* address, uint64_t size, uint32_t alignment,
                __rt::Row row, Site site);
  void write_rare(const void* address, uint64_t size, uint32_t alignment,
                  __rt::Row row, Site site, Tag tag);

  /// These put the shadow of what is read in `masks_` and `tags_`, and give the
  /// tag of its first undefined byte.
  Tag load_shadow(const Request& request);
  Tag load_shadow(const Races::Touch& touch);
  Tag undefined_in(const Races::Touch& touch);
  Tag give_mask(Tag tag);

  /// From `masks_` and `tags_`, unless all is defined.
  void store_shadow(const Request& request, bool has_undefined);

  __rt::Hooks& hooks_;
  std::span<const __rt::Variable> variables_;
  Regions& regions_;
  Order& order_;
  Origins& origins_;
  Recorder& recorder_;
  Races races_;
  Privates privates_;
  Pointers pointers_;
  Site last_site_ = 0;
  std::set<uint64_t> stray_pages_;

  std::vector<uint8_t> masks_;
  std::vector<Tag> tags_;

  /// The source of the next copy.
  const void* held_ = nullptr;
  bool holds_undefined_ = false;
};

}  // namespace metalloid::check
