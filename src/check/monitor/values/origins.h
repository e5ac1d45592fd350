#pragma once

#include <span>
#include <unordered_map>
#include <vector>

#include "check/monitor/recorder.h"

namespace metalloid::check {

using __rt::Tag;

/// Where undefined values come from. Each is a fault that is logged only if its
/// value comes to matter.
class Origins {
 public:
  Origins(std::span<const __rt::Variable> variables, Recorder& recorder)
      : variables_(variables), recorder_(recorder) {}

  Tag tag_of(const Fault& origin);

  /// The tag of a value that a thread reads from memory at this site.
  Tag read(Tag tag, Site site, ThreadId thread);
  void use(Tag tag, __rt::Use use, Site site, ThreadId thread);

 private:
  Fault origin_of(Tag tag, Site site, ThreadId thread) const;

  std::span<const __rt::Variable> variables_;
  Recorder& recorder_;
  std::vector<Fault> origins_;
  std::unordered_map<uint64_t, Tag> tags_;
};

}  // namespace metalloid::check
