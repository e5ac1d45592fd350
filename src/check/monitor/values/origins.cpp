#include "check/monitor/values/origins.h"

namespace metalloid::check {
namespace {

// Past this many, those of one site and variable are not told apart.
constexpr size_t max_exact_origins = size_t{1} << 16;

constexpr Tag row_mask = (1U << __rt::tag_row_bits) - 1;

}  // namespace

Tag Origins::tag_of(const Fault& origin) {
  uint64_t key = key_of(origin);
  if (origins_.size() < max_exact_origins) {
    key += (static_cast<uint64_t>(origin.offset) << 10 | origin.thread.index) *
           0x9e3779b97f4a7c15;
  }
  Tag& tag = tags_[key];
  if (tag == 0) {
    tag = __rt::hosts_tag | static_cast<Tag>(origins_.size());
    origins_.emplace_back();
  }
  origins_[tag - __rt::hosts_tag] = origin;
  return tag;
}

Fault Origins::origin_of(Tag tag, Site site, ThreadId thread) const {
  if (tag >= __rt::hosts_tag) {
    return origins_.at(tag - __rt::hosts_tag);
  }
  // The last row that a tag can hold stands for all later ones too.
  const Tag row = (tag & row_mask) == row_mask ? 0 : tag & row_mask;
  const __rt::Variable& variable = variables_[row];
  const uint32_t rest = tag % __rt::used_tag >> __rt::tag_row_bits;
  const bool is_used = tag >= __rt::used_tag;
  return {.cause = Cause::uninitialized_private,
          .site = is_used ? rest : site,
          .thread = thread,
          .buffer = variable.name,
          .buffer_bytes = variable.size,
          .element_bytes = variable.element_size,
          .offset = is_used ? 0 : int64_t{rest} * 4};
}

Tag Origins::read(Tag tag, Site site, ThreadId thread) {
  return tag >= __rt::used_tag ? tag : tag_of(origin_of(tag, site, thread));
}

void Origins::use(Tag tag, __rt::Use use, Site site, ThreadId thread) {
  Fault fault = origin_of(tag, site, thread);
  fault.other_site = site;
  fault.other_thread = thread;
  fault.sign = static_cast<char>(use);
  recorder_.add(fault);
}

}  // namespace metalloid::check
