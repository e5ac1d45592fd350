#pragma once

#include "compiler/entry.h"
#include "compiler/frontend/parsed_kernel.h"

namespace metalloid::compiler {

/// The definitions that a kernel needs, each after those that it needs.
struct Reach {
  std::vector<clang::FunctionDecl*> functions;

  /// At program scope, or static in a class.
  std::vector<clang::VarDecl*> variables;
  std::vector<clang::VarDecl*> threadgroup_variables;
  std::vector<msl::Unportable> unportable;
  bool uses_double = false;
};

/// Instantiates templates as it meets them. Throws CompileError for faulty or
/// missing code, and ArgumentError for a function constant that has no value.
Reach reach_of(ParsedKernel& kernel);

/// For the checker's `limit` warning.
msl::Unportable unportable_at(const clang::SourceManager& sources,
                              clang::SourceLocation location, std::string cause,
                              std::string remedy);

}  // namespace metalloid::compiler
