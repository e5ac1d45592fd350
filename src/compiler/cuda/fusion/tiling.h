#pragma once

#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>

#include <array>

/// One block does the work of several neighbouring groups, its *members*.
/// fuse_groups.cpp says why, and has the order of the steps.
namespace metalloid::compiler::cuda {

/// The axes of the grid along which something differs between members.
using Axes = unsigned;
inline constexpr Axes x_axis = 1;
inline constexpr Axes y_axis = 2;

/// The axis whose group position it reads, or none.
inline Axes axis_read_by(const llvm::Value* value) {
  const auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(value);
  switch (call != nullptr ? call->getIntrinsicID() : 0) {
    case llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_x:
      return x_axis;
    case llvm::Intrinsic::nvvm_read_ptx_sreg_ctaid_y:
      return y_axis;
    default:
      return 0;
  }
}

/// Functions that stand in the fused code until it is replicated. The first
/// gives a quotient that the members may all have. The second gives whether a
/// condition holds in any member.
inline constexpr llvm::StringLiteral common_quotient = "__msl_common_quotient";
inline constexpr llvm::StringLiteral in_any_member = "__msl_in_any_member";

/// A group's position on x and y.
using GroupPosition = std::array<llvm::Value*, 2>;

/// How many members there are along each axis. They are numbered by rows.
struct Tiling {
  unsigned x = 1;
  unsigned y = 1;

  unsigned members() const { return x * y; }
  Axes axes() const { return (x > 1 ? x_axis : 0) | (y > 1 ? y_axis : 0); }
  unsigned along(Axes axis, unsigned member) const {
    return axis == x_axis ? member % x : member / x;
  }

  /// Of something that differs along `axes`.
  unsigned copies(Axes axes) const {
    return ((axes & x_axis) != 0 ? x : 1) * ((axes & y_axis) != 0 ? y : 1);
  }
  unsigned copy_for(unsigned member, Axes axes) const {
    return ((axes & x_axis) != 0 ? member % x : 0) +
           ((axes & y_axis) != 0 ? member / x * copies(axes & x_axis) : 0);
  }
  unsigned first_member_of(unsigned copy, Axes axes) const {
    return axes == y_axis ? copy * x : copy;
  }
};

}  // namespace metalloid::compiler::cuda
