#include "compiler/passes/lockstep/index_variables.h"

#include <llvm/Support/MathExtras.h>

#include "compiler/passes/operations.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler {
namespace {

constexpr int64_t simd_lanes = 32;
constexpr int64_t max_group_threads = 1024;

/// The names of results that are no instruction's. Built-ins take those below.
enum Derivation : int64_t {
  floor_quotient = -1,
  any_quotient = -2,
  floor_remainder = -3,
  any_remainder = -4,
  product = -5,
  group_volume = -6,
  first_built_in = -7,
};

int64_t name_of(msl::BuiltIn which, size_t axis) {
  return first_built_in - 3 * static_cast<int64_t>(which) -
         static_cast<int64_t>(axis);
}

/// Threads that differ only on axes which the kernel never reads do just the
/// same, unless another built-in tells them apart.
size_t count_axes(llvm::Function& kernel, const msl::Entry& entry) {
  using enum msl::BuiltIn;
  const auto has_axes = [](msl::BuiltIn which) {
    return llvm::is_contained(
        {thread_position_in_grid, threads_per_threadgroup,
         thread_position_in_threadgroup, dispatch_threads_per_threadgroup},
        which);
  };
  size_t count = 1;
  bool reads_lanes = !calls_of(*kernel.getParent(), operation::lane).empty();
  for (const llvm::CallInst* call :
       calls_of(*kernel.getParent(), operation::built_in)) {
    const auto* number = llvm::dyn_cast<llvm::ConstantInt>(call->getOperand(0));
    const auto* axis = llvm::dyn_cast<llvm::ConstantInt>(call->getOperand(1));
    if (number == nullptr || axis == nullptr) {
      return 3;
    }
    const auto which = static_cast<msl::BuiltIn>(number->getZExtValue());
    count =
        std::max<size_t>(count, has_axes(which) ? axis->getZExtValue() + 1 : 1);
    reads_lanes |= llvm::is_contained(
        {thread_index_in_threadgroup, thread_index_in_simdgroup,
         thread_index_in_quadgroup, quadgroup_index_in_threadgroup},
        which);
  }
  for (const msl::EntryParameter& parameter : entry.parameters) {
    if (reads_lanes && parameter.built_in && has_axes(*parameter.built_in)) {
      count = std::max<size_t>(count, parameter.type.components);
    }
  }
  return count;
}

}  // namespace

IndexVariables::IndexVariables(llvm::Function& kernel,
                               const msl::Entry& entry) {
  const IndexVariable simd_group = {{0, max_group_threads / simd_lanes - 1}};
  lane_ = add({{0, simd_lanes - 1}, false});
  simd_group_ = add(simd_group);
  index_ = simd_group_ * simd_lanes + lane_;
  const size_t axes = count_axes(kernel, entry);
  for (size_t axis = 0; axis < axes; ++axis) {
    // A row of whole SIMD groups need not be the group's only one.
    position_.push_back(axes == 1 ? add(simd_group) * simd_lanes + lane_
                                  : add({{0, max_group_threads - 1}, false}));
  }
}

LinearForm IndexVariables::add(IndexVariable variable) {
  variables_.push_back(std::move(variable));
  return LinearForm::of_variable(static_cast<int>(variables_.size()) - 1);
}

Interval IndexVariables::range_of(const LinearForm& form) const {
  // Sums of a few such numbers are exact, or else plainly unbounded.
  const auto bounded = [](double number) {
    constexpr double exact = 0x1p52;
    return std::abs(number) < exact ? static_cast<int64_t>(number)
           : number < 0             ? -Interval::unbounded
                                    : Interval::unbounded;
  };
  auto least = static_cast<double>(form.constant);
  double greatest = least;
  for (const auto& [number, factor] : form.terms) {
    const Interval range = variables_[number].range;
    const double one = static_cast<double>(factor) * range.least;
    const double other = static_cast<double>(factor) * range.greatest;
    least += std::min(one, other);
    greatest += std::max(one, other);
  }
  return {bounded(least), bounded(greatest)};
}

LinearForm IndexVariables::bound_of(int64_t name, const LinearForm& bounded) {
  LinearForm bound = result_of(name, {}, {1, max_group_threads});
  variable_of(bound).facts = {greater(bound, bounded)};
  return bound;
}

LinearForm IndexVariables::size(size_t axis) {
  return built_in(msl::BuiltIn::threads_per_threadgroup, axis);
}

LinearForm IndexVariables::built_in(msl::BuiltIn which, size_t axis) {
  using enum msl::BuiltIn;
  const int64_t name = name_of(which, axis);
  const Interval natural = {0, Interval::unbounded};
  switch (which) {
    case thread_position_in_grid:
      return result_of(name, {}, natural) + position_[axis];
    case thread_position_in_threadgroup:
      return position_[axis];
    case threads_per_threadgroup:
    case dispatch_threads_per_threadgroup:
      return bound_of(name, position_[axis]);
    case threadgroup_position_in_grid:
    case threadgroups_per_grid:
    case threads_per_grid:
    case grid_origin:
    case grid_size:
      return result_of(name, {}, natural);
    default:
      break;
  }
  if (axis != 0) {
    return {};
  }
  switch (which) {
    case thread_index_in_threadgroup:
      return index_;
    case thread_index_in_simdgroup:
      return lane_;
    case simdgroup_index_in_threadgroup:
      return simd_group_;
    case thread_index_in_quadgroup:
      return divide(index_, 4)[1];
    case quadgroup_index_in_threadgroup:
      return divide(index_, 4)[0];
    case threads_per_simdgroup:
    case thread_execution_width:
      return {simd_lanes};
    default:
      return bound_of(name, simd_group_);
  }
}

LinearForm IndexVariables::turns_of(const llvm::Loop& loop) {
  const auto [found, is_new] = turns_.try_emplace(&loop);
  if (is_new) {
    found->second = add({{0, Interval::unbounded}, true, &loop});
  }
  return found->second;
}

std::array<LinearForm, 2> IndexVariables::divide(const LinearForm& dividend,
                                                 int64_t divisor,
                                                 bool rounds_down) {
  if (!rounds_down) {
    return new_division(dividend, divisor, false);
  }
  // What lanes have in common, such as their SIMD group, then stays apart.
  LinearForm whole = {llvm::divideFloorSigned(dividend.constant, divisor)};
  for (const auto& [number, factor] : dividend.terms) {
    if (factor % divisor == 0) {
      whole.terms[number] = factor / divisor;
    }
  }
  const LinearForm rest = dividend - whole * divisor;
  if (const Interval range = range_of(rest);
      range.least >= 0 && range.greatest < divisor) {
    return {whole, rest};
  }
  const auto [quotient, remainder] = new_division(rest, divisor, true);
  return {whole + quotient, remainder};
}

std::array<LinearForm, 2> IndexVariables::new_division(
    const LinearForm& dividend, int64_t divisor, bool rounds_down) {
  const std::vector<LinearForm> operands = {dividend, {divisor}};
  const Interval range = range_of(dividend);
  const auto divided = [&](int64_t bound, int64_t up) {
    return std::abs(bound) == Interval::unbounded
               ? bound
               : llvm::divideFloorSigned(bound + up, divisor);
  };
  const int64_t slack = rounds_down ? 0 : divisor - 1;
  const LinearForm quotient =
      result_of(rounds_down ? floor_quotient : any_quotient, operands,
                {divided(range.least, 0), divided(range.greatest, slack)});
  const LinearForm remainder =
      result_of(rounds_down ? floor_remainder : any_remainder, operands,
                {-slack, divisor - 1});
  variable_of(quotient).facts = variable_of(remainder).facts = {
      equal(dividend, quotient * divisor + remainder)};
  return {quotient, remainder};
}

LinearForm IndexVariables::multiply(const LinearForm& first,
                                    const LinearForm& second) {
  if (first.is_constant() || second.is_constant()) {
    return first.is_constant() ? second * first.constant
                               : first * second.constant;
  }
  const auto is_of = [&](const LinearForm& one, const LinearForm& other) {
    return std::minmax(first, second) == std::minmax(one, other);
  };
  if (position_.size() == 2 && is_of(position_[1], size(0))) {
    return index_ - position_[0];
  }
  if (position_.size() == 2 && is_of(size(0), size(1))) {
    return bound_of(group_volume, index_);
  }
  const auto steadiness = [&](const LinearForm& form) {
    const IndexVariable like = derived_from({form});
    const int depth = like.loop != nullptr ? like.loop->getLoopDepth() : 0;
    return std::tuple(like.is_uniform, -depth, form);
  };
  const bool is_swapped = steadiness(first) > steadiness(second);
  const std::array factors = {is_swapped ? second : first,
                              is_swapped ? first : second};
  const bool is_natural =
      range_of(first).least >= 0 && range_of(second).least >= 0;
  LinearForm result = result_of(product, {factors[0], factors[1]},
                                {is_natural ? 0 : -Interval::unbounded});
  variable_of(result).is_product = true;
  return result;
}

IndexVariable IndexVariables::derived_from(
    const std::vector<LinearForm>& operands) const {
  IndexVariable result;
  for (const LinearForm& operand : operands) {
    for (const auto& [number, factor] : operand.terms) {
      const IndexVariable& part = variables_[number];
      result.is_uniform &= part.is_uniform;
      if (result.loop == nullptr || result.loop->contains(part.loop)) {
        result.loop = part.loop;
      } else if (part.loop != nullptr && !part.loop->contains(result.loop)) {
        // One of the two loops has ended, and lanes may have left it apart.
        result.is_uniform = false;
      }
    }
  }
  return result;
}

LinearForm IndexVariables::result_of(int64_t operation,
                                     const std::vector<LinearForm>& operands,
                                     Interval range) {
  const auto [found, is_new] = results_.try_emplace({operation, operands});
  if (is_new) {
    IndexVariable result = derived_from(operands);
    result.range = range;
    result.operation = operation;
    result.operands = operands;
    found->second = add(std::move(result));
  }
  return found->second;
}

}  // namespace metalloid::compiler
