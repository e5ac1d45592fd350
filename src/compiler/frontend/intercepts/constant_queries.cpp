// `is_function_constant_defined(c)` is a constant, which says whether the host
// gave `c` a value.
#include <clang/AST/ExprCXX.h>

#include "compiler/frontend/dialect.h"
#include "compiler/frontend/messages.h"

using namespace clang;

extern "C" ExprResult original_ActOnCallExpr(Sema*, Scope*, Expr*,
                                             SourceLocation, MultiExprArg,
                                             SourceLocation, Expr*);

ExprResult Sema::ActOnCallExpr(Scope* S, Expr* Fn, SourceLocation LParenLoc,
                               MultiExprArg ArgExprs, SourceLocation RParenLoc,
                               Expr* ExecConfig) {
  using namespace metalloid::compiler;
  const auto* callee = dyn_cast<UnresolvedLookupExpr>(Fn);
  const IdentifierInfo* name =
      callee != nullptr ? callee->getName().getAsIdentifierInfo() : nullptr;
  if (name == nullptr || !name->isStr("is_function_constant_defined") ||
      ArgExprs.size() != 1) {
    return original_ActOnCallExpr(this, S, Fn, LParenLoc, ArgExprs, RParenLoc,
                                  ExecConfig);
  }
  FunctionConstants& constants = Dialect::current().constants;
  const auto* argument = dyn_cast<DeclRefExpr>(ArgExprs[0]->IgnoreParens());
  const auto* variable =
      argument != nullptr ? dyn_cast<VarDecl>(argument->getDecl()) : nullptr;
  if (variable == nullptr || !constants.contains(*variable)) {
    report_error(Diags, ArgExprs[0]->getExprLoc(),
                 "is_function_constant_defined takes the name of a function "
                 "constant");
    return ExprError();
  }
  return constants.answer_query(*this, *Fn, *variable);
}
