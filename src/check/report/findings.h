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

/// Whether a waiver among these, or a comment on one of its lines, covers it.
bool is_waived(const Finding& finding, const std::vector<std::string>& waivers,
               SourceLines& lines);

/// Throws ArgumentError if one of them names no kind of finding.
void check_waivers(const std::vector<std::string>& waivers);

}  // namespace metalloid::check
