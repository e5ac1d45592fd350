#pragma once

#include <memory>
#include <string>

#include "compiler/frontend/unit.h"

namespace metalloid::compiler {

/// Code that was left out of a parse for its errors.
struct Excision : Omission {
  std::string message;

  /// Its cause is a part of Metal that is not supported.
  bool is_unsupported = false;
};

/// A source that was parsed without an error, and one of its kernels.
///
/// Clang recovers from an error by dropping code in silence, so the AST of a
/// failed parse is never used. The faulty bodies and declarations are left
/// out, and the rest is parsed again. So a file with refused features still
/// serves its other kernels.
struct ParsedKernel {
  std::unique_ptr<Unit> unit;
  clang::FunctionDecl* function = nullptr;

  /// In order. A kernel that reaches one of the bodies has its error.
  std::vector<Excision> excisions;
};

/// Throws CompileError if the kernel needs what cannot be parsed, and
/// ArgumentError if there is no such kernel. The input must outlive the result.
ParsedKernel parse_kernel(
    const msl::SourceInput& input, const std::string& name,
    const Constants& constants,
    Instance::Purpose purpose = Instance::Purpose::compile);

/// The instantiations with host names, but for that of `kept`.
std::vector<Omission> other_instantiations(
    const Tokens& tokens, const std::optional<std::string>& kept);

}  // namespace metalloid::compiler
