#include "msl/loops/uniformity.h"

#include <algorithm>

namespace metalloid::msl::loops {
namespace {

using Kind = Step::Kind;

bool can_be_uniform(const Variable& variable, const Body& body) {
  if (variable.shape == Variable::Shape::memory) {
    return true;
  }
  // Only a step's own variable can have its shape confirmed.
  if (variable.is_presumed && variable.home == nullptr) {
    return false;
  }
  return variable.is_const ? !body.scope.context().reach.names("mutable")
                           : variable.is_plain() && !variable.escapes;
}

/// In a kernel that stays one loop, only what can go before it is shared.
void keep_in_one_loop(Step& root) {
  NameSet earlier;
  bool may_have_returned = false;
  for (Step& step : root.children) {
    const Facts& facts = step.facts;
    const bool is_fixed = step.statement.kind == Statement::Kind::simple &&
                          facts.is_closed && !facts.declared.empty() &&
                          facts.declared[0]->writers.empty() &&
                          !may_have_returned;
    step.is_uniform = (is_fixed || step.kind == Kind::definition) &&
                      std::ranges::none_of(names_declared_by(step),
                                           [&](const std::string& name) {
                                             return earlier.contains(name);
                                           });
    add_names(step.statement, earlier);
    may_have_returned = may_have_returned || facts.returns;
  }
}

class Settler {
 public:
  explicit Settler(Body& body) : body_(body) {}

  void run() {
    do {
      has_changed_ = false;
      settle(body_.root);
    } while (has_changed_);
  }

 private:
  void clear(bool& is_uniform) {
    has_changed_ = has_changed_ || is_uniform;
    is_uniform = false;
  }

  /// The first branch or loop, from this depth in, that threads pass unalike.
  const Step* divergence_from(size_t depth) const {
    const auto found = std::find_if(
        controls_.begin() + static_cast<ptrdiff_t>(depth), controls_.end(),
        [](const Step* control) { return !control->is_uniform; });
    return found == controls_.end() ? nullptr : *found;
  }

  bool agrees(const Step& step) const {
    const Facts& facts = step.facts;
    const bool has_purpose = step.kind != Kind::work || facts.returns ||
                             !facts.written.empty() || !facts.declared.empty();
    return facts.is_pure && !facts.is_personal && has_purpose &&
           std::ranges::all_of(facts.mentioned, &Variable::is_uniform) &&
           std::ranges::all_of(facts.declared, &Variable::is_uniform) &&
           std::ranges::none_of(facts.written,
                                [&](const Variable* variable) {
                                  return divergence_from(variable->depth);
                                }) &&
           !(facts.returns && divergence_from(0) != nullptr);
  }

  void settle_statement(Step& step) {
    if (!agrees(step)) {
      clear(step.is_uniform);
    }
    if (step.is_uniform) {
      return;
    }
    for (const auto* list : {&step.facts.declared, &step.facts.written}) {
      for (Variable* variable : *list) {
        clear(variable->is_uniform);
      }
    }
  }

  void settle_jump() {
    size_t depth = controls_.size();
    while (depth > 0 && controls_[depth - 1]->kind != Kind::loop) {
      --depth;
    }
    if (depth == 0) {
      throw Obstacle{{}, "a jump is in no loop"};
    }
    if (divergence_from(depth) != nullptr) {
      clear(controls_[depth - 1]->is_uniform);
    }
  }

  void settle(Step& step) {
    if (step.kind == Kind::work || step.kind == Kind::definition ||
        step.kind == Kind::branch) {
      settle_statement(step);
    } else if (step.kind == Kind::leave || step.kind == Kind::next_turn) {
      settle_jump();
    } else if (step.kind == Kind::group_barrier) {
      if (const Step* control = divergence_from(0)) {
        throw Obstacle{control->location,
                       "a barrier is in a branch or loop that the group's "
                       "threads are not known to pass alike"};
      }
    }
    const bool is_control =
        step.kind == Kind::branch || step.kind == Kind::loop;
    if (is_control) {
      controls_.push_back(&step);
    }
    for (Step& child : step.children) {
      settle(child);
    }
    if (is_control) {
      controls_.pop_back();
    }
  }

  Body& body_;
  std::vector<Step*> controls_;
  bool has_changed_ = false;
};

}  // namespace

std::vector<std::string> names_declared_by(const Step& step) {
  std::vector<std::string> names;
  for (const Variable* variable : step.facts.declared) {
    if (variable->home == &step) {
      names.push_back(variable->name);
    }
  }
  if (step.kind == Kind::definition && names.empty()) {
    for (const Declaration& declared : scan_declarations(step.statement.head)) {
      names.insert(names.end(), declared.names.begin(), declared.names.end());
    }
  }
  return names;
}

void add_names(const Statement& statement, NameSet& names) {
  for (const Nodes* part : {&statement.head, &statement.tail}) {
    for_each_node(*part, [&](NodeSpan nodes, size_t i) {
      if (nodes[i].is_identifier() && !at(nodes, i - 1).is_any({".", "->"})) {
        names.insert(nodes[i].text);
      }
    });
  }
  for (const Statement& child : statement.children) {
    add_names(child, names);
  }
}

void find_uniformity(Body& body) {
  for (Variable& variable : body.variables) {
    variable.is_uniform = can_be_uniform(variable, body);
  }
  if (body.is_whole) {
    keep_in_one_loop(body.root);
  }
  Settler(body).run();
  for_each_step(body.root, [&](const Step& step) {
    const bool must_be_uniform =
        step.kind == Kind::definition || step.is_constexpr;
    if (step.is_obscure || (must_be_uniform && !step.is_uniform)) {
      throw Obstacle{step.location, "a declaration has an unusual form"};
    }
  });
}

}  // namespace metalloid::msl::loops
