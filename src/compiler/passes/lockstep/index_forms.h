#pragma once

#include <llvm/IR/Operator.h>

#include "compiler/passes/analysis/lane_uniformity.h"
#include "compiler/passes/lockstep/index_variables.h"
#include "compiler/passes/lockstep/private_fields.h"

namespace metalloid::compiler {

/// Gives a kernel's integers as linear forms, and its pointers as the distance
/// in bytes from the start of their object.
///
/// A form is right modulo its type's width. It is taken to be exact where its
/// range fits the type, and also where a counter or an argument leaves the
/// range open: an index that overflowed there would be far outside its array.
class IndexForms {
 public:
  IndexForms(IndexVariables& variables, PrivateFields& fields,
             const LaneUniformity& uniformity, const llvm::LoopInfo& loops)
      : variables_(variables),
        fields_(fields),
        uniformity_(uniformity),
        loops_(loops) {}

  LinearForm of(llvm::Value* value);

  /// What follows if the condition is as `holds` says.
  std::optional<Constraint> meaning_of(llvm::Value* condition, bool holds);

 private:
  using Form = std::optional<LinearForm>;

  Form evaluate(llvm::Value& value);
  Form of_address(llvm::GEPOperator& step);
  Form of_cast(llvm::CastInst& cast);
  Form of_load(llvm::LoadInst& load);
  Form of_call(llvm::CallInst& call);
  Form of_arithmetic(llvm::BinaryOperator& operation);
  Form of_bits(unsigned opcode, const LinearForm& first,
               const LinearForm& second);
  Form of_division(const LinearForm& dividend, int64_t divisor,
                   llvm::BinaryOperator& operation);
  LinearForm of_phi(llvm::PHINode& phi);
  Form of_operation(llvm::Value& value);
  LinearForm unknown(llvm::Value& value);
  bool fits(const LinearForm& form, const llvm::Value& like, bool is_signed);

  IndexVariables& variables_;
  PrivateFields& fields_;
  const LaneUniformity& uniformity_;
  const llvm::LoopInfo& loops_;
  llvm::DenseMap<const llvm::Value*, LinearForm> forms_;
  llvm::SmallVector<const llvm::Instruction*> operations_;
  int depth_ = 0;
};

}  // namespace metalloid::compiler
