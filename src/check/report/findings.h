#pragma once

#include "check/launch.h"
#include "check/report/located_fault.h"
#include "check/report/source_lines.h"

namespace metalloid::check {

Finding finding_of(const LocatedFault& located, const Launch& launch,
                   SourceLines& lines);

/// A warning about the kernel as a whole.
Finding limit_warning(const std::string& kernel, const std::string& cause,
                      const std::string& remedy);

/// The same for code at a line.
Finding limit_warning(const std::string& kernel, const msl::Unportable& code,
                      SourceLines& lines);

/// For each pair of buffers that overlap, of which one may be written.
std::vector<Finding> overlap_warnings(const Launch& launch);

}  // namespace metalloid::check
