#pragma once

#include <string>

#include "compiler/job.h"
#include "compiler/source.h"

namespace metalloid::compiler::check {

/// A kernel as a binary for the CPU (compiler/checked_binary.h) that calls the
/// hooks of prelude/check/interface.h.
std::string generate(const msl::SourceInput& input, const std::string& name,
                     const Constants& constants, const msl::Job& job);

}  // namespace metalloid::compiler::check
