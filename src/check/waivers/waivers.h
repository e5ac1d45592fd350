#pragma once

#include <string>
#include <vector>

#include "check/report/source_lines.h"
#include "metalloid/check.h"

namespace metalloid::check {

/// Throws ArgumentError if one of them names no kind of finding. `source` says
/// where they come from, unless that is the caller.
void check_waivers(const std::vector<std::string>& waivers,
                   const std::string& source = "");

/// Moves to `report.waived` the findings that these cover, or that a comment in
/// the source does, or the nearest pyproject.toml.
void apply_waivers(std::vector<std::string> waivers, SourceLines& lines,
                   CheckReport& report);

}  // namespace metalloid::check
