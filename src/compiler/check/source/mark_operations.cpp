#include "compiler/check/source/mark_source.h"
#include "compiler/check/source/marker.h"

namespace metalloid::compiler::check {
namespace {

class OperationMarker : Marker {
 public:
  OperationMarker(const clang::Sema& sema, clang::FunctionDecl& function)
      : Marker(sema, function) {}

  void run() {
    for (clang::Stmt* root : roots()) {
      visit(root);
    }
  }

 private:
  void visit(clang::Stmt* statement) {
    if (is_left_alone(statement)) {
      return;
    }
    for (clang::Stmt*& child : statement->children()) {
      visit(child);
      mark_step(child);
    }
    if (auto* exit = llvm::dyn_cast<clang::ReturnStmt>(statement)) {
      if (exit->getRetValue() == nullptr && !is_librarys(function_)) {
        exit->setRetValue(
            call("__check_return", context_.VoidTy, {}, exit->getReturnLoc()));
      }
    } else if (auto* binary =
                   llvm::dyn_cast<clang::BinaryOperator>(statement)) {
      if (llvm::is_contained(
              {clang::BO_Add, clang::BO_Sub, clang::BO_Mul, clang::BO_AddAssign,
               clang::BO_SubAssign, clang::BO_MulAssign},
              binary->getOpcode())) {
        binary->setRHS(mark_signed(binary->getRHS()));
      }
    } else if (auto* unary = llvm::dyn_cast<clang::UnaryOperator>(statement)) {
      if (unary->getOpcode() == clang::UO_Minus) {
        unary->setSubExpr(mark_signed(unary->getSubExpr()));
      }
    } else if (auto* operation = llvm::dyn_cast<clang::CallExpr>(statement)) {
      mark_scan(*operation);
      mark_shuffle(*operation);
    } else if (auto* cast = llvm::dyn_cast<clang::CastExpr>(statement)) {
      mark_cut(*cast);
    }
  }

  void mark_cut(clang::CastExpr& cast) {
    const auto* implied = llvm::dyn_cast<clang::ImplicitCastExpr>(&cast);
    clang::Expr* operand = cast.getSubExpr();
    if (cast.getCastKind() == clang::CK_IntegralCast &&
        (implied == nullptr || implied->isPartOfExplicitCast()) &&
        !is_librarys(function_) &&
        context_.getTypeSize(cast.getType()) <
            context_.getTypeSize(operand->getType()) &&
        !operand->isEvaluatable(context_)) {
      cast.setSubExpr(marked(sized(cast_mark, operand->getType()), operand));
    }
  }

  /// The library takes the operand modulo the width, so that only here does it
  /// show a lane that does not exist.
  void mark_shuffle(clang::CallExpr& shuffle) {
    const clang::FunctionDecl* callee = shuffle.getDirectCallee();
    if (callee == nullptr || callee->getIdentifier() == nullptr ||
        !is_librarys(*callee) || shuffle.getNumArgs() != 2) {
      return;
    }
    const auto [block, name] = callee->getName().split('_');
    if ((block == "simd" || block == "quad") &&
        llvm::is_contained<llvm::StringRef>(
            {"broadcast", "shuffle", "shuffle_xor", "shuffle_up",
             "shuffle_down"},
            name)) {
      shuffle.setArg(1, marked(lane_mark, shuffle.getArg(1),
                               {block == "simd" ? 32U : 4U}));
    }
  }

  /// Like scalars, narrower elements wrap by design.
  const clang::VectorType* as_signed_vector(const clang::Expr& operand) const {
    const auto* vector = operand.getType()->getAs<clang::VectorType>();
    return vector != nullptr &&
                   vector->getElementType()->isSignedIntegerType() &&
                   context_.getTypeSize(vector->getElementType()) >= 32 &&
                   (!is_librarys(function_) || function_.isOverloadedOperator())
               ? vector
               : nullptr;
  }

  void mark_step(clang::Stmt*& statement) {
    auto* step = llvm::dyn_cast_or_null<clang::UnaryOperator>(statement);
    if (step != nullptr && step->isIncrementDecrementOp() &&
        as_signed_vector(*step) != nullptr) {
      statement = clang::BinaryOperator::Create(
          context_, call(step_mark, context_.VoidTy, {}, step->getExprLoc()),
          step, clang::BO_Comma, step->getType(), step->getValueKind(),
          step->getObjectKind(), step->getExprLoc(), {});
    }
  }

  void mark_scan(clang::CallExpr& operation) {
    constexpr unsigned value = 3;
    const clang::FunctionDecl* callee = operation.getDirectCallee();
    if (callee == nullptr || callee->getIdentifier() == nullptr ||
        callee->getName() != "__msl_scan_uint") {
      return;
    }
    clang::Expr* operand = operation.getArg(value);
    if (context_.hasSameUnqualifiedType(operand->IgnoreImpCasts()->getType(),
                                        context_.IntTy)) {
      operation.setArg(value, marked("__check_signed_scan", operand));
    }
  }

  clang::Expr* mark_signed(clang::Expr* operand) {
    const clang::VectorType* vector = as_signed_vector(*operand);
    if (vector == nullptr || !operand->isPRValue()) {
      return operand;
    }
    const std::string name =
        std::string(signed_mark) + std::to_string(vector->getNumElements()) +
        "x" + std::to_string(context_.getTypeSize(vector->getElementType()));
    return marked(name, operand);
  }
};

}  // namespace

void mark_operations(clang::Sema& sema, clang::FunctionDecl& function) {
  OperationMarker(sema, function).run();
}

}  // namespace metalloid::compiler::check
