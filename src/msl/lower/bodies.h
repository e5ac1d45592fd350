#pragma once

#include "msl/lower/context.h"
#include "msl/syntax/statements.h"

namespace metalloid::msl {

/// Lowers the braces of a function or lambda.
Node lower_body(const Node& body, const Scope& scope);

/// The same for a part of one, which gets no marks of its flow. `is_outermost`
/// says that it is in no branch or loop.
void lower_statement(Statement& statement, const Scope& scope,
                     bool is_outermost);

}  // namespace metalloid::msl
