#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace metalloid::backend::cuda {

/// PTX up to a semicolon: an instruction or a declaration.
struct PtxStatement {
  /// The white space, braces and labels before it.
  std::string lead;

  /// Without the semicolon. Empty for one that was removed.
  std::string text;

  /// Empty for one that has a guard.
  std::string_view opcode() const;

  /// The names and numbers in each operand.
  std::vector<std::vector<std::string>> operands() const;

  /// Whether control may come to it from elsewhere, or leave by it.
  bool breaks_block() const;
};

/// What follows the header of NVRTC's PTX, without comments.
std::vector<PtxStatement> read_ptx(std::string_view ptx);

std::string write_ptx(const std::vector<PtxStatement>& statements);

/// CUDA C++ that compiles to these statements, since NVRTC takes no PTX.
std::string ptx_as_cuda(const std::vector<PtxStatement>& statements);

}  // namespace metalloid::backend::cuda
