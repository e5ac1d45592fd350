#include "compiler/check/mark_source.h"

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/AST/ExprCXX.h>

#include "compiler/frontend/dialect.h"
#include "prelude/check/interface.h"

namespace metalloid::compiler::check {
namespace {

/// Whether `holds` is true of any field, however deep.
bool has_field(const clang::CXXRecordDecl* record,
               bool (*holds)(const clang::FieldDecl&)) {
  if (record == nullptr || !record->hasDefinition()) {
    return false;
  }
  const auto within = [&](clang::QualType type) {
    return has_field(type->getBaseElementTypeUnsafe()->getAsCXXRecordDecl(),
                     holds);
  };
  return llvm::any_of(record->fields(),
                      [&](const clang::FieldDecl* field) {
                        return holds(*field) || within(field->getType());
                      }) ||
         llvm::any_of(record->bases(),
                      [&](const auto& base) { return within(base.getType()); });
}

bool has_no_value(const clang::VarDecl& variable,
                  const clang::CXXRecordDecl* record) {
  if (record == nullptr) {
    return !variable.hasInit();
  }
  // To write a bit-field, the kernel reads its neighbours.
  const auto* made =
      llvm::dyn_cast_or_null<clang::CXXConstructExpr>(variable.getInit());
  return made != nullptr && made->getNumArgs() == 0 &&
         made->getConstructor()->isTrivial() &&
         !made->requiresZeroInitialization() && !record->isEmpty() &&
         !has_field(record, [](const clang::FieldDecl& field) {
           return field.isBitField();
         });
}

class Marker {
 public:
  Marker(const clang::Sema& sema, clang::FunctionDecl& function)
      : sema_(sema), context_(function.getASTContext()), function_(function) {}

  void visit(clang::Stmt* statement) {
    // A lambda's body is a function of its own.
    if (statement == nullptr || llvm::isa<clang::LambdaExpr>(statement)) {
      return;
    }
    for (clang::Stmt*& child : statement->children()) {
      visit(child);
      mark_step(child);
    }
    if (auto* declarations = llvm::dyn_cast<clang::DeclStmt>(statement)) {
      for (clang::Decl* declaration : declarations->decls()) {
        mark_local(llvm::dyn_cast<clang::VarDecl>(declaration));
      }
    } else if (auto* exit = llvm::dyn_cast<clang::ReturnStmt>(statement)) {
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
    }
  }

 private:
  bool is_librarys(const clang::Decl& declaration) const {
    return is_in_library(sema_, declaration.getLocation());
  }

  clang::Expr* call(llvm::StringRef name, clang::QualType result,
                    llvm::ArrayRef<clang::Expr*> arguments,
                    clang::SourceLocation place) {
    llvm::SmallVector<clang::QualType> types;
    for (const clang::Expr* argument : arguments) {
      types.push_back(argument->getType());
    }
    const clang::QualType type = context_.getFunctionType(result, types, {});
    auto* callee = clang::FunctionDecl::Create(
        context_, context_.getTranslationUnitDecl(), place, place,
        &context_.Idents.get(name), type, nullptr, clang::SC_Extern);
    llvm::SmallVector<clang::ParmVarDecl*> parameters;
    for (const clang::QualType parameter : types) {
      parameters.push_back(clang::ParmVarDecl::Create(
          context_, callee, place, place, nullptr, parameter, nullptr,
          clang::SC_None, nullptr));
    }
    callee->setParams(parameters);
    callee->addAttr(clang::AsmLabelAttr::CreateImplicit(context_, name));
    clang::Expr* pointer = clang::ImplicitCastExpr::Create(
        context_, context_.getPointerType(type),
        clang::CK_FunctionToPointerDecay,
        new (context_) clang::DeclRefExpr(context_, callee, false, type,
                                          clang::VK_LValue, place),
        nullptr, clang::VK_PRValue, {});
    return clang::CallExpr::Create(context_, pointer, arguments, result,
                                   clang::VK_PRValue, place, {});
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
      operation.setArg(value, call("__check_signed_scan", operand->getType(),
                                   {operand}, operand->getExprLoc()));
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
    return call(name, operand->getType(), {operand}, operand->getExprLoc());
  }

  void mark_local(clang::VarDecl* variable) {
    if (variable == nullptr || !variable->hasLocalStorage() ||
        variable->getType()->isReferenceType() ||
        variable->getType()->isVariablyModifiedType() ||
        variable->getIdentifier() == nullptr || is_librarys(function_)) {
      return;
    }
    const clang::QualType type = variable->getType();
    const clang::QualType element = context_.getBaseElementType(type);
    const clang::CXXRecordDecl* record = element->getAsCXXRecordDecl();
    const bool is_unwritten = has_no_value(*variable, record);
    if (!is_unwritten && !type->isArrayType() &&
        !has_field(record, [](const clang::FieldDecl& field) {
          return field.getType()->isArrayType();
        })) {
      return;
    }
    const __rt::Form form = record == nullptr      ? __rt::Form::plain
                            : is_librarys(*record) ? __rt::Form::library_class
                                                   : __rt::Form::users_struct;
    llvm::SmallVector<clang::Expr*> arguments = {
        number(context_.getTypeSizeInChars(type).getQuantity()),
        number(context_.getTypeSizeInChars(element).getQuantity()),
        number(static_cast<int64_t>(form)), number(is_unwritten ? 1 : 0)};
    variable->addAttr(clang::AnnotateAttr::CreateImplicit(
        context_, std::string(local_mark) + variable->getName().str(),
        arguments.data(), static_cast<unsigned>(arguments.size())));
  }

  clang::Expr* number(int64_t value) const {
    const llvm::APSInt bits = llvm::APSInt::get(value);
    return clang::ConstantExpr::Create(
        context_,
        clang::IntegerLiteral::Create(context_, bits, context_.LongTy, {}),
        clang::APValue(bits));
  }

  const clang::Sema& sema_;
  clang::ASTContext& context_;
  clang::FunctionDecl& function_;
};

}  // namespace

void mark_source(clang::Sema& sema, clang::FunctionDecl& function) {
  Marker marker(sema, function);
  marker.visit(function.getBody());
  if (auto* constructor =
          llvm::dyn_cast<clang::CXXConstructorDecl>(&function)) {
    for (const clang::CXXCtorInitializer* initializer : constructor->inits()) {
      marker.visit(initializer->getInit());
    }
  }
}

}  // namespace metalloid::compiler::check
