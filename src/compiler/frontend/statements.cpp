#include "compiler/frontend/statements.h"

#include <clang/AST/ExprCXX.h>

namespace metalloid::compiler {
namespace {

clang::Expr* integer(clang::ASTContext& context, uint64_t value,
                     clang::SourceLocation location) {
  return clang::IntegerLiteral::Create(context, llvm::APInt(64, value),
                                       context.UnsignedLongTy, location);
}

clang::VarDecl* new_local(clang::FunctionDecl& function, clang::QualType type,
                          clang::Expr* value, clang::SourceLocation location) {
  clang::ASTContext& context = function.getASTContext();
  clang::VarDecl* local = clang::VarDecl::Create(
      context, &function, location, location, &context.Idents.get("__initial"),
      type, nullptr, clang::SC_None);
  local->setInit(value);
  local->setImplicit();
  return local;
}

clang::Expr* address_of(clang::Sema& sema, clang::VarDecl& variable) {
  clang::ASTContext& context = sema.Context;
  const clang::SourceLocation location = variable.getLocation();
  clang::Expr* name =
      clang::DeclRefExpr::Create(context, {}, {}, &variable, false, location,
                                 variable.getType(), clang::VK_LValue);
  clang::Expr* address = clang::UnaryOperator::Create(
      context, name, clang::UO_AddrOf,
      context.getPointerType(variable.getType()), clang::VK_PRValue,
      clang::OK_Ordinary, location, false, {});
  return sema.ImpCastExprToType(address, context.VoidPtrTy, clang::CK_BitCast)
      .get();
}

/// `(__msl_initialise_threadgroup(&variable, &value, sizeof value), 0)`
clang::Expr* copy_for_group(clang::Sema& sema, clang::VarDecl& variable,
                            clang::VarDecl& value) {
  clang::ASTContext& context = sema.Context;
  const clang::SourceLocation location = variable.getLocation();
  auto* helper =
      context.getTranslationUnitDecl()
          ->lookup(&context.Idents.get("__msl_initialise_threadgroup"))
          .find_first<clang::FunctionDecl>();
  std::array<clang::Expr*, 3> arguments = {
      address_of(sema, variable), address_of(sema, value),
      integer(context,
              context.getTypeSizeInChars(value.getType()).getQuantity(),
              location)};
  clang::Expr* call =
      sema.BuildCallExpr(nullptr,
                         sema.BuildDeclRefExpr(helper, helper->getType(),
                                               clang::VK_LValue, location),
                         location, arguments, location)
          .get();
  return sema
      .CreateBuiltinBinOp(location, clang::BO_Comma, call,
                          integer(context, 0, location))
      .get();
}

}  // namespace

void give_loop_a_latch(clang::ASTContext& context, clang::Stmt*& statement) {
  if (auto* loop = llvm::dyn_cast_or_null<clang::WhileStmt>(statement)) {
    statement = new (context) clang::ForStmt(
        context, nullptr, loop->getCond(), loop->getConditionVariable(),
        nullptr, loop->getBody(), loop->getWhileLoc(), loop->getLParenLoc(),
        loop->getRParenLoc());
  }
  auto* loop = llvm::dyn_cast_or_null<clang::ForStmt>(statement);
  if (loop != nullptr && loop->getInc() == nullptr) {
    loop->setInc(integer(context, 0, loop->getForLoc()));
  }
}

void index_swizzled_vector(clang::Sema& sema,
                           clang::ArraySubscriptExpr& subscript) {
  while (auto* swizzle = llvm::dyn_cast<clang::ExtVectorElementExpr>(
             subscript.getLHS()->IgnoreParens())) {
    const clang::SourceLocation location = subscript.getRBracketLoc();
    const auto number = [&](uint64_t value) {
      return integer(sema.Context, value, location);
    };
    const auto apply = [&](clang::BinaryOperatorKind kind, clang::Expr* left,
                           clang::Expr* right) {
      return sema.CreateBuiltinBinOp(location, kind, left, right).get();
    };
    llvm::SmallVector<uint32_t> components;
    swizzle->getEncodedElementAccess(components);
    uint64_t nibbles = 0;
    for (const uint32_t component : llvm::reverse(components)) {
      nibbles = nibbles << 4 | component;
    }
    clang::Expr* shift = apply(clang::BO_Mul, subscript.getRHS(), number(4));
    subscript.setRHS(apply(clang::BO_And,
                           apply(clang::BO_Shr, number(nibbles), shift),
                           number(15)));
    clang::Expr* vector = swizzle->getBase();
    subscript.setLHS(
        swizzle->isArrow()
            ? sema.CreateBuiltinUnaryOp(location, clang::UO_Deref, vector).get()
            : vector);
  }
}

void initialise_threadgroup_variables(Unit& unit, clang::FunctionDecl& function,
                                      clang::DeclStmt& statement) {
  clang::ASTContext& context = unit.sema().Context;
  llvm::SmallVector<clang::Decl*> declarations;
  for (clang::Decl* declaration : statement.decls()) {
    declarations.push_back(declaration);
    auto* variable = llvm::dyn_cast<clang::VarDecl>(declaration);
    if (variable == nullptr || !variable->hasInit() ||
        variable->getType().getAddressSpace() != clang::LangAS::opencl_local) {
      continue;
    }
    clang::Expr* initialiser = variable->getInit();
    variable->setInit(nullptr);
    const clang::SourceLocation location = variable->getLocation();
    if (!llvm::is_contained(function.getBody()->children(), &statement)) {
      unit.fail(location,
                "a threadgroup variable has an initialiser inside a block, "
                "which some threads may not enter. Declare it at the top of "
                "the function");
    }
    clang::Qualifiers dropped;
    clang::VarDecl* value = new_local(
        function, context.getUnqualifiedArrayType(variable->getType(), dropped),
        initialiser, location);
    declarations.push_back(value);
    declarations.push_back(
        new_local(function, context.UnsignedLongTy,
                  copy_for_group(unit.sema(), *variable, *value), location));
  }
  if (static_cast<ptrdiff_t>(declarations.size()) !=
      std::distance(statement.decl_begin(), statement.decl_end())) {
    statement.setDeclGroup(clang::DeclGroupRef::Create(
        context, declarations.data(), declarations.size()));
  }
}

}  // namespace metalloid::compiler
