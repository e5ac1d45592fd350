#pragma once

#include <string>

#include "msl/kernels.h"
#include "msl/metal/request.h"

// Metal lets only a kernel declare threadgroup variables, so a new entry cannot
// call the old one. It is a copy, with the same template parameters.
namespace metalloid::msl {

struct NewEntry {
  /// Goes before the source.
  std::string preamble;

  /// Goes where the kernel was named.
  Nodes nodes;
};

NewEntry probe_entry(const Program& program, const KernelSite& site);
NewEntry rewritten_entry(const Program& program, const KernelSite& site,
                         const MetalRequest& request);

}  // namespace metalloid::msl
