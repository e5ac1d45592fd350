#pragma once

#include <functional>
#include <string>

#include "compiler/passes/kernel.h"
#include "compiler/source.h"

namespace clang {
class FunctionDecl;
class Sema;
}  // namespace clang

/// MSL on Clang. A fault in the source is a CompileError, and one in a name or
/// a constant an ArgumentError.
namespace metalloid::compiler {

/// All but its code_fingerprint.
msl::Outline outline_of(const msl::SourceInput& input);

struct EmitOptions {
  /// Signed arithmetic on scalars has `nsw`.
  bool is_for_checker = false;

  /// May change each function that the kernel reaches, before it is emitted.
  std::function<void(clang::Sema&, clang::FunctionDecl&)> prepare;
};

/// The kernel and what it reaches, as Clang emits them, for make_neutral().
Kernel emit_kernel(const msl::SourceInput& input, const std::string& name,
                   const Constants& constants, const EmitOptions& options = {});

/// Writes the standard library as the precompiled header of this math mode.
void precompile_library(Math math);

}  // namespace metalloid::compiler
