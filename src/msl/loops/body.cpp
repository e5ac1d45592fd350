#include "msl/loops/body.h"

#include <algorithm>

#include "base/format.h"
#include "msl/loops/reader.h"
#include "msl/loops/steps.h"

namespace metalloid::msl::loops {
namespace {

using Shape = Variable::Shape;

bool is_position(BuiltIn built_in) {
  return built_in == BuiltIn::thread_position_in_grid ||
         built_in == BuiltIn::thread_position_in_threadgroup ||
         built_in == BuiltIn::thread_index_in_threadgroup;
}

bool differs_between_threads(BuiltIn built_in) {
  return is_position(built_in) ||
         name_of(built_in).find("_index_in_") != std::string_view::npos;
}

bool names_an_atomic(NodeSpan type) {
  return std::ranges::any_of(
      type, [](const Node& node) { return node.text.starts_with("atomic"); });
}

Variable variable_of(const EntryParameter& parameter, NodeSpan declaration) {
  Variable variable{.name = parameter.name};
  if (parameter.built_in) {
    variable.shape = Shape::number;
    variable.is_position = is_position(*parameter.built_in);
    return variable;
  }
  variable.shape = parameter.is_reference ? Shape::memory : Shape::pointer;
  variable.rank = parameter.is_reference ? 0 : 1;
  variable.is_constant = parameter.is_reference &&
                         parameter.space == AddressSpace::constant &&
                         !find_attribute(declaration, "function_constant");
  variable.is_threadgroup_atomic =
      parameter.space == AddressSpace::threadgroup &&
      names_an_atomic(declaration);
  return variable;
}

Step declaration_of(const EntryParameter& parameter, size_t index) {
  const bool is_personal =
      parameter.built_in && differs_between_threads(*parameter.built_in);
  const std::string value =
      is_personal
          ? formatted("__ml::built_in_from<__declared{}>(__me.place.{}())",
                      index, name_of(*parameter.built_in))
          : formatted("__given{}", index);
  return {.statement = {Statement::Kind::simple,
                        code(formatted("__declared{} {} = {};", index,
                                       parameter.name, value))},
          .facts = {.is_personal = is_personal}};
}

void number(Step& step, size_t& next) {
  step.order = next++;
  for (Step& child : step.children) {
    child.parent = &step;
    number(child, next);
  }
  step.end = next;
}

}  // namespace

Body::Body(const Declaration& kernel, const Entry& entry, const Scope& scope)
    : scope(scope),
      references(kernel, scope.context()),
      is_whole(!entry.traits.barriers && !entry.traits.simd_operations),
      root(steps_of(kernel.nodes[kernel.body_at], scope)) {
  const NodeSpan text = only(kernel.nodes[kernel.body_at]);
  const std::vector<NodeSpan> declarations = kernel.parameters();
  std::vector<Step> copies;
  std::vector<Variable*> copied;
  for (size_t index = 0; index < entry.parameters.size(); ++index) {
    const EntryParameter& parameter = entry.parameters[index];
    if (!msl::mentions(text, parameter.name) ||
        !msl::mentions(declarations.at(index), parameter.name)) {
      continue;
    }
    if (parameter.built_in && parameter.is_reference) {
      throw Obstacle{kernel.location(), "it takes a built-in by reference"};
    }
    variables.push_back(variable_of(parameter, declarations[index]));
    if (!parameter.is_reference) {
      append(preamble, code(formatted("using __declared{0} = decltype({1});"
                                      " const auto __given{0} = {1};",
                                      index, parameter.name)));
      copies.push_back(declaration_of(parameter, index));
      copied.push_back(&variables.back());
    }
  }
  root.children.insert(root.children.begin(), copies.begin(), copies.end());
  for (size_t index = 0; index < copied.size(); ++index) {
    copied[index]->home = &root.children[index];
    root.children[index].facts.declared = {copied[index]};
  }
  size_t steps = 0;
  number(root, steps);
  read_steps(*this, copied.size());
}

}  // namespace metalloid::msl::loops
