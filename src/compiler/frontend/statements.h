#pragma once

#include "compiler/frontend/unit.h"

/// Changes to finished statements, just before they are emitted.
namespace metalloid::compiler {

/// Makes a `while` or `for` a loop with a step. Clang then ends each turn in a
/// block that follows the whole body, from which a pass sees where the loop of
/// the source ends. Any other statement stays as it is.
void give_loop_a_latch(clang::ASTContext& context, clang::Stmt*& statement);

/// Makes `v.zx[i]` a subscript of `v`. Clang would take the components of a
/// swizzle for neighbours in memory.
void index_swizzled_vector(clang::Sema& sema,
                           clang::ArraySubscriptExpr& subscript);

/// Has one thread set each threadgroup variable that has an initialiser, before
/// any goes on. Throws CompileError for one that is inside a block.
void initialise_threadgroup_variables(Unit& unit, clang::FunctionDecl& function,
                                      clang::DeclStmt& statement);

}  // namespace metalloid::compiler
