#pragma once

#include <clang/Sema/Sema.h>

namespace metalloid::compiler {

/// The same object, as if it were in the thread's own memory.
clang::Expr* without_space(clang::Sema& sema, clang::Expr* object);

/// Whether `source` is copied by a constructor that nobody wrote.
bool is_copied_implicitly(clang::Sema& sema, clang::QualType type,
                          const clang::Expr& source);

}  // namespace metalloid::compiler
