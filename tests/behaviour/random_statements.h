#pragma once

#include <deque>

#include "behaviour/random_expressions.h"

namespace metalloid::test::flow {

/// Makes one program: a kernel's body, and the helpers that it calls. All that
/// it computes ends up in the variable `history` or the buffer `marks`.
class RandomStatements {
 public:
  /// `prefix` starts the names of the helpers.
  RandomStatements(Dice& dice, const Features& features, std::string prefix)
      : dice_(dice), features_(features), prefix_(std::move(prefix)) {}

  Statement program(Scope scope);
  const std::string& helper_text() const { return helper_text_; }

 private:
  RandomExpressions values(const Scope& scope, Spread spread = Spread::thread,
                           int depth = 2);
  Spread flow_spread(const Scope& scope, bool is_rare = false);
  Known new_local(DType type, Spread spread, uint32_t length = 0);
  void add_helper(Scope& kernel);

  /// Ends by recording the variables that it declared.
  std::vector<Statement> statements(Scope& scope, int depth, uint64_t count);
  Block block(Scope scope, Spread spread, int depth);
  Statement statement(Scope& scope, int depth);
  Statement declaration(Scope& scope);
  Statement alias(Scope& scope);
  Statement assignment(const Scope& scope);
  Statement recorded(const Scope& scope, const Expression& value);
  Statement branch(const Scope& scope, int depth);
  Statement selection(Scope scope, int depth);
  Statement loop(Scope scope, int depth);
  Statement waiting_loop(Scope scope, int depth);
  Statement jump(const Scope& scope);
  Statement way_out(const Scope& scope);
  Statement helper_call(const Scope& scope);
  Statement wrapping_access(const Scope& scope);
  Statement exchange(const Scope& scope);
  Statement tree_sum(const Scope& scope);
  Statement atomic_sum(const Scope& scope);

  Dice& dice_;
  const Features& features_;
  std::string prefix_;
  std::deque<Helper> helpers_;
  std::string helper_text_;
  int names_ = 0;

  /// Once it is spent, no more blocks are opened.
  int budget_ = 0;
};

}  // namespace metalloid::test::flow
