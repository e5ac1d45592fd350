#include "check/monitor/memory/accesses.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace metalloid::check {

Tag Accesses::load_shadow(const Races::Touch& touch) {
  const Region& region = touch.region;
  masks_.assign(touch.size, 0);
  tags_.assign(touch.size, 0);
  if (region.starts_unwritten) {
    races_.find_unwritten(touch, masks_.data());
  }
  Tag first = 0;
  Tag unwritten = 0;
  for (uint64_t at = 0; at < touch.size; ++at) {
    const uint64_t offset = touch.offset + at;
    if (masks_[at] != 0) {
      masks_[at] = region.views.front().value_bits_at(offset);
      if (masks_[at] != 0 && unwritten == 0) {
        Fault origin = fault_of(Cause::uninitialized, Access::read, touch.site);
        region.describe(origin, static_cast<int64_t>(offset));
        unwritten = origins_.tag_of(origin);
      }
      tags_[at] = unwritten;
    } else if (region.has_undefined) {
      masks_[at] = region.masks[offset];
      tags_[at] = region.tags[offset];
    }
    first = first == 0 && masks_[at] != 0 ? tags_[at] : first;
  }
  return first;
}

Tag Accesses::load_shadow(const Request& request) {
  const Target target = find_target(request, Access::read);
  if (target.region != nullptr) {
    const Races::Touch touch = touch_of(*target.region, request);
    return races_.read(touch) || target.region->has_undefined
               ? load_shadow(touch)
               : 0;
  }
  const Tag tag =
      target.is_private ? Privates::find_tag(request.address, request.size) : 0;
  if (tag != 0) {
    const uint8_t* mask = Privates::mask_of(request.address);
    masks_.assign(mask, mask + request.size);
    tags_.resize(request.size);
    for (uint64_t at = 0; at < request.size; ++at) {
      tags_[at] =
          Privates::tag_of(static_cast<const std::byte*>(request.address) + at);
    }
  }
  return tag;
}

Tag Accesses::give_mask(Tag tag) {
  if (tag == 0) {
    return 0;
  }
  std::memcpy(hooks_.read_mask, masks_.data(),
              std::min<size_t>(masks_.size(), __rt::max_mask_bytes));
  return origins_.read(tag, last_site_, order_.running());
}

Tag Accesses::undefined_in(const Races::Touch& touch) {
  last_site_ = touch.site;
  return give_mask(load_shadow(touch));
}

Tag Accesses::read_rare(const void* address, uint64_t size, uint32_t alignment,
                        __rt::Row row, Site site) {
  return give_mask(load_shadow(Request{address, size, alignment, row, site}));
}

void Accesses::store_shadow(const Request& request, bool has_undefined) {
  const Target target = find_target(request, Access::write);
  const uint64_t size = request.size;
  if (target.is_private) {
    uint8_t* mask = Privates::mask_of(request.address);
    std::memset(mask, 0, size);
    for (uint64_t at = 0; has_undefined && at < size; ++at) {
      mask[at] = masks_[at];
      if (mask[at] != 0) {
        Privates::tag_of(static_cast<const std::byte*>(request.address) + at) =
            tags_[at];
      }
    }
  }
  if (target.region == nullptr) {
    return;
  }
  Region& region = *target.region;
  const Races::Touch touch = touch_of(region, request);
  races_.write(touch);
  if (!region.is_threadgroup) {
    for (uint64_t at = 0; has_undefined && at < size; ++at) {
      if (masks_[at] != 0) {
        return origins_.use(tags_[at], __rt::Use::store, request.site,
                            order_.running());
      }
    }
  } else if (has_undefined) {
    if (!std::exchange(region.has_undefined, true)) {
      region.masks.assign(region.size_bytes, 0);
      region.tags.resize(region.size_bytes);
    }
    std::copy_n(masks_.begin(), size, &region.masks[touch.offset]);
    std::copy_n(tags_.begin(), size, &region.tags[touch.offset]);
  } else if (region.has_undefined) {
    std::fill_n(&region.masks[touch.offset], size, 0);
  }
}

void Accesses::write_rare(const void* address, uint64_t size,
                          uint32_t alignment, __rt::Row row, Site site,
                          Tag tag) {
  const Request request = {address, size, alignment, row, site};
  if (tag != 0) {
    masks_.assign(hooks_.write_mask, hooks_.write_mask + request.size);
    tags_.assign(request.size, tag);
    // The next mask may be a struct's, which leaves its padding alone.
    std::memset(hooks_.write_mask, 0, request.size);
  }
  store_shadow(request, tag != 0);
}

void Accesses::fill(const Request& request, Tag tag) {
  const bool has_undefined =
      tag != 0 && request.size <= Privates::max_frame_bytes;
  if (has_undefined) {
    masks_.assign(request.size, 0xff);
    tags_.assign(request.size, tag);
  }
  store_shadow(request, has_undefined);
}

void Accesses::hold(const Request& request) {
  ++hooks_.accesses;
  held_ = request.address;
  holds_undefined_ = load_shadow(request) != 0;
}

void Accesses::copy(const Request& request) {
  ++hooks_.accesses;
  store_shadow(request, holds_undefined_);
  pointers_.copy(request.address, held_, request.size);
}

Tag Accesses::atomic(const Request& request, uint32_t flags, uint64_t operand) {
  ++hooks_.accesses;
  const bool may_write = (flags & __rt::atomic_writes) != 0;
  const Access access = may_write ? Access::atomic_write : Access::atomic_read;
  Region* region = find_target(request, access).region;
  if (region == nullptr) {
    return 0;
  }
  const Races::Touch touch = touch_of(*region, request);
  const Tag tag = (flags & __rt::atomic_reads) != 0 &&
                          (region->has_undefined || races_.is_unwritten(touch))
                      ? undefined_in(touch)
                      : 0;
  races_.atomic(
      touch, flags,
      may_write && ((flags & __rt::atomic_compares) == 0 ||
                    std::memcmp(request.address, &operand, request.size) == 0));
  if (!may_write) {
    return tag;
  }
  if (tag != 0) {
    origins_.use(tag, __rt::Use::store, request.site, order_.running());
  }
  if (region->has_undefined) {
    std::fill_n(&region->masks[touch.offset], request.size, 0);
  }
  return 0;
}

}  // namespace metalloid::check
