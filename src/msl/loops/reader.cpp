#include "msl/loops/reader.h"

#include "base/format.h"
#include "msl/loops/shapes.h"
#include "msl/loops/uses.h"
#include "msl/lower/expressions.h"

namespace metalloid::msl::loops {
namespace {

using Kind = Step::Kind;
using Shape = Variable::Shape;

class Reader {
 public:
  explicit Reader(Body& body) : body_(body), scope_(body.scope) {
    for (Variable& parameter : body.variables) {
      bring_into_scope(parameter);
    }
  }

  void read_block(Step& block, size_t skipped = 0) {
    const size_t outer = in_scope_.size();
    for (Step& step : std::span(block.children).subspan(skipped)) {
      read(step);
    }
    leave_scope(outer);
  }

 private:
  void read(Step& step) {
    if (step.kind == Kind::block) {
      read_block(step);
      return;
    }
    step_ = &step;
    changes_ = 0;
    if (step.kind == Kind::branch) {
      expression(step.statement.head, Fate::copied);
    } else {
      statement(step.statement, true);
    }
    Facts& facts = step.facts;
    facts.is_pure = facts.is_pure && changes_ == 0;
    facts.is_personal =
        facts.is_personal ||
        (!facts.is_closed && scope_.context().reach.names("volatile"));
    ++depth_;
    for (Step& child : step.children) {
      read(child);
    }
    --depth_;
  }

  void bring_into_scope(Variable& variable) {
    in_scope_.push_back(&variable);
    by_name_[variable.name].push_back(&variable);
  }

  void leave_scope(size_t outer) {
    for (; in_scope_.size() > outer; in_scope_.pop_back()) {
      by_name_[in_scope_.back()->name].pop_back();
    }
  }

  Variable* find(const Node& name) const {
    const auto found = by_name_.find(name.text);
    return found == by_name_.end() || found->second.empty()
               ? nullptr
               : found->second.back();
  }

  void statement(const Statement& statement, bool is_step) {
    if (statement.kind == Statement::Kind::simple) {
      simple(statement.head, is_step);
      return;
    }
    const size_t outer = in_scope_.size();
    if (statement.kind != Statement::Kind::block &&
        statement.kind != Statement::Kind::label) {
      header(statement.head.back().children);
    }
    for (const Statement& child : statement.children) {
      this->statement(child, false);
    }
    header(at(statement.tail, 1).children);
    leave_scope(outer);
  }

  void header(NodeSpan nodes) {
    for (size_t start = 0; start < nodes.size();) {
      const size_t end = find_word(nodes, ";", start);
      const NodeSpan part = nodes.subspan(start, end - start);
      const bool initialises = has_word(part, "=") ||
                               (has_word(part, ":") && !has_word(part, "?")) ||
                               at(part, part.size() - 1).is(Group::braces);
      if (initialises || (start == 0 && end < nodes.size())) {
        simple(part, false);
      } else {
        expression(part, Fate::copied);
      }
      start = end + 1;
    }
  }

  void simple(NodeSpan nodes, bool is_step) {
    const Node& first = at(nodes, 0);
    step_->facts.returns = step_->facts.returns || first.is("return");
    const bool is_alias = first.is_any({"using", "typedef"});
    const std::vector<Local> locals = find(first) != nullptr || is_alias
                                          ? std::vector<Local>()
                                          : locals_of(nodes, scope_);
    if (!locals.empty()) {
      for (const Local& local : locals) {
        declare(local, is_step);
      }
    } else if (is_definition(nodes)) {
      const int changes = changes_;
      expression(nodes, Fate::copied);
      changes_ = changes;
      // Threadgroup storage in an unusual form has a name that is not known.
      step_->is_obscure =
          is_step && !is_alias && has_word(nodes, "threadgroup");
    } else if (find(first) == nullptr && may_declare(nodes, scope_)) {
      step_->is_obscure = step_->is_obscure || is_step;
      opaque(nodes);
    } else {
      expression(nodes, Fate::discarded);
    }
  }

  void declare(const Local& local, bool is_step) {
    Variable& variable = body_.variables.emplace_back(
        variable_of(local, find(at(local.value(), 0)), scope_));
    variable.depth = depth_;
    variable.home = is_step ? step_ : nullptr;
    if (is_step && find(local.name[0]) != nullptr) {
      throw Obstacle{step_->location,
                     formatted("'{}' hides another variable", variable.name)};
    }
    if (has_word(local.specifiers, "static") && !variable.is_const &&
        variable.shape != Shape::memory) {
      throw Obstacle{step_->location, "it has a static variable"};
    }
    if (variable.shape == Shape::memory && !local.is_reference() &&
        !local.initialiser.empty()) {
      throw Obstacle{step_->location,
                     "a threadgroup variable has an initialiser"};
    }
    step_->facts.declared.push_back(&variable);
    step_->facts.is_closed =
        step_->facts.is_closed &&
        (variable.is_plain() || step_->kind == Kind::definition);
    expression(local.specifiers, Fate::copied);
    for (const Node& bound : local.bounds) {
      expression(bound.children, Fate::copied);
    }
    bring_into_scope(variable);
    const bool binds =
        local.is_reference() || has_word(local.specifiers, "decltype");
    expression(local.value(), binds ? Fate::bound : Fate::copied);
  }

  /// Code that is not understood may do anything to what it names.
  void opaque(NodeSpan all) {
    Facts& facts = step_->facts;
    facts.is_pure = facts.is_closed = false;
    const bool has_decltype = msl::mentions(all, "decltype");
    for_each_node(all, [&](NodeSpan nodes, size_t i) {
      if (Variable* variable = find(nodes[i])) {
        note_mention(*variable);
        variable->escapes = true;
        variable->is_in_decltype = variable->is_in_decltype || has_decltype;
      }
    });
  }

  void expression(NodeSpan nodes, Fate fate) {
    const Effects effects = scope_.context().effects.of(nodes);
    step_->facts.is_pure = step_->facts.is_pure && !effects.atomic;
    walk(nodes, nullptr, fate);
  }

  void walk(NodeSpan nodes, const Path* outer, Fate fate) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      const Node& node = nodes[i];
      const Path path{nodes, i, outer};
      if (is_lambda_body(nodes, i)) {
        // What it captures would be gone by the next loop.
        step_->is_obscure =
            step_->is_obscure || (!body_.is_whole && is_declaration());
        opaque(only(node));
        continue;
      }
      note_token(nodes, i);
      const bool is_member = at(nodes, i - 1).is_any({".", "->", "::"});
      if (Variable* variable = is_member ? nullptr : find(node)) {
        note_use(*variable, path, fate);
      }
      walk(node.children, &path, fate);
    }
  }

  bool is_declaration() const {
    return step_->statement.kind == Statement::Kind::simple &&
           !step_->facts.declared.empty();
  }

  void note_token(NodeSpan nodes, size_t i) {
    Facts& facts = step_->facts;
    const Node& node = nodes[i];
    const Node& next =
        at(nodes, i + (at(nodes, i + 1).is(Group::angles) ? 2 : 1));
    changes_ += is_assignment(node) || node.is_any({"++", "--"}) ? 1 : 0;
    facts.is_personal = facts.is_personal || node.is("__me");
    if (node.is(Group::brackets) || node.is("->") ||
        (node.is("*") && i + 1 < nodes.size() && is_unary(nodes, i, scope_))) {
      facts.is_closed = false;
    } else if (node.is_any({"/", "%", "/=", "%="})) {
      facts.is_cheap = facts.is_cheap && next.kind == TokenKind::number;
    } else if (node.is_name() &&
               (next.is(Group::parens) || next.is(Group::braces))) {
      const Context& context = scope_.context();
      const bool is_library = !at(nodes, i - 1).is_any({".", "->"}) &&
                              context.source.named(node.text).empty() &&
                              !context.library.named(node.text).empty() &&
                              !node.text.starts_with("atomic");
      facts.is_closed = facts.is_closed && is_library;
      facts.is_cheap = facts.is_cheap &&
                       (scope_.is_type(node) || node.is_any({"min", "max"}));
    }
  }

  /// Adds the step to one of a variable's lists, and the variable to the
  /// step's.
  void link(Variable& variable, std::vector<Step*>& steps,
            std::vector<Variable*>& variables) const {
    if (steps.empty() || steps.back() != step_) {
      steps.push_back(step_);
      variables.push_back(&variable);
    }
  }

  void note_mention(Variable& variable) const {
    link(variable, variable.users, step_->facts.mentioned);
  }

  void note_use(Variable& variable, const Path& path, Fate fate) {
    body_.mentions[&path.nodes[path.index]] = &variable;
    note_mention(variable);
    for (const Path* group = path.outer; group != nullptr;
         group = group->outer) {
      variable.is_in_decltype =
          variable.is_in_decltype ||
          at(group->nodes, group->index - 1).is("decltype");
    }
    Facts& facts = step_->facts;
    if (!variable.is_plain()) {
      const bool is_fixed = variable.shape == Shape::memory &&
                            !body_.references.has_operators() &&
                            (variable.is_constant || variable.rank > 0);
      facts.is_closed = facts.is_closed && is_fixed;
      return;
    }
    const Use use = use_of(variable, path, fate, body_.references, scope_);
    variable.escapes = variable.escapes || use == Use::escapes ||
                       use == Use::written_and_escapes;
    if (use == Use::written && !variable.is_const) {
      --changes_;
      variable.is_reassigned = variable.is_reassigned ||
                               has_word(path.nodes, "=") ||
                               path.outer != nullptr;
      link(variable, variable.writers, facts.written);
    }
  }

  Body& body_;
  const Scope& scope_;
  std::vector<Variable*> in_scope_;
  std::unordered_map<std::string_view, std::vector<Variable*>> by_name_;
  size_t depth_ = 0;
  Step* step_ = nullptr;

  /// The step's assignments and increments of anything but plain variables.
  int changes_ = 0;
};

}  // namespace

void read_steps(Body& body, size_t skipped) {
  Reader(body).read_block(body.root, skipped);
}

}  // namespace metalloid::msl::loops
