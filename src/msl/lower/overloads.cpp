#include "msl/lower/overloads.h"

#include <algorithm>

#include "base/format.h"
#include "msl/lower/tokens.h"
#include "msl/syntax/writer.h"

namespace metalloid::msl {
namespace {

using Kind = Declaration::Kind;

void rename(Nodes& nodes, const std::string& from, const std::string& to) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (nodes[i].is(from) && !at(nodes, i - 1).is_any({".", "->", "::"})) {
      nodes[i].text = to;
    }
    rename(nodes[i].children, from, to);
  }
}

/// Numbers the parameters, and moves each `const` to the front of its type.
void normalise(Declaration& function) {
  Nodes list;
  std::vector<std::string> names;
  for (const NodeSpan written : function.parameters()) {
    Nodes parameter = copy_of(written.first(find_word(written, "=")));
    const size_t name = declared_name_at(parameter);
    names.push_back(at(parameter, name).text);
    if (name < parameter.size()) {
      parameter.erase(parameter.begin() + static_cast<ptrdiff_t>(name));
    }
    const auto type_end = std::ranges::find_if(
        parameter, [](const Node& node) { return node.is_any({"*", "&"}); });
    std::stable_partition(parameter.begin(), type_end,
                          [](const Node& node) { return node.is("const"); });
    append(list, code("$,", {parameter}));
  }
  for (size_t index = 0; index < names.size(); ++index) {
    if (!names[index].empty()) {
      rename(function.nodes, names[index], formatted("${}", index));
    }
  }
  function.nodes[function.parameters_at].children = std::move(list);
}

/// Where what identifies a definition ends, and its meaning starts.
size_t head_length(const Declaration& declaration) {
  const size_t from = declaration.kind == Kind::function
                          ? declaration.parameters_at
                          : declaration.name_at;
  return std::min(declaration.body_at,
                  find_any(declaration.nodes, {":", "="}, from));
}

std::string sole_parameter_type(const Declaration& function) {
  const std::vector<NodeSpan> parameters = function.parameters();
  if (parameters.size() != 1) {
    return "";
  }
  Nodes type = copy_of(parameters[0].first(
      std::min(declared_name_at(parameters[0]), parameters[0].size())));
  std::erase_if(type, [](const Node& node) { return node.is("const"); });
  return to_text(type);
}

bool is_half_name(std::string_view type, const Program& source) {
  return type == "half" ||
         std::ranges::any_of(source.named(type), [](const Item* item) {
           return item->declaration->kind == Kind::alias &&
                  has_word(item->declaration->nodes, "half");
         });
}

std::vector<const Declaration*> overloads_of(std::string_view name,
                                             const Declaration* record,
                                             const Program& source) {
  std::vector<const Declaration*> overloads;
  if (record == nullptr) {
    for (const Item* item : source.named(name)) {
      overloads.push_back(item->declaration);
    }
  } else {
    for (const Declaration& member : record->members) {
      if (member.name() == name) {
        overloads.push_back(&member);
      }
    }
  }
  return overloads;
}

}  // namespace

std::string meaning_of(const Declaration& definition) {
  Declarations copy = {definition};
  if (definition.kind == Kind::function) {
    normalise(copy[0]);
  }
  const Nodes whole = flatten(copy);
  return canonical_text(lower_tokens(
      copy_of(NodeSpan(whole).subspan(head_length(copy[0]))), Target::cpu));
}

bool Collisions::repeats(const Declaration& written, const Nodes& lowered,
                         const std::string& scope) {
  const bool is_specialisation =
      written.is_template() &&
      at(written.nodes, written.name_at + 1).is(Group::angles);
  if (written.kind != Kind::function && !is_specialisation) {
    return false;
  }
  Declarations scanned = scan_declarations(lowered);
  if (scanned.size() != 1 || scanned[0].name_at == Declaration::none) {
    return false;
  }
  Declaration& declaration = scanned[0];
  if (declaration.kind == Kind::function) {
    normalise(declaration);
  }
  const size_t length = head_length(declaration);
  Nodes head = copy_of(NodeSpan(declaration.nodes).first(length));
  std::erase_if(head, [](const Node& node) {
    return node.is_any({"inline", "constexpr", "static"});
  });
  const Nodes whole = declaration.members.empty() ? std::move(declaration.nodes)
                                                  : flatten(scanned);
  const Seen now{canonical_text(written.head()),
                 canonical_text(NodeSpan(whole).subspan(length)),
                 written.location()};
  const auto [first, is_new] =
      seen_.try_emplace(scope + canonical_text(head), now);
  // A plain redefinition is for the compiler to report.
  if (is_new || first->second.written_head == now.written_head) {
    return false;
  }
  if (first->second.body != now.body) {
    throw Fault{
        now.location,
        formatted(
            "Metalloid does not support two definitions of '{}' that do "
            "different things and "
            "differ only in address spaces. Rename this one, or the one at",
            written.name()),
        first->second.location};
  }
  return true;
}

Nodes half_overload(const Declaration& function, const Declaration* record,
                    const Context& context) {
  const bool is_call_operator =
      at(function.nodes, function.name_at + 1).is(Group::parens);
  if (!context.has_narrow_floats || !function.has_body() ||
      function.is_template() || function.name_at == 0 || !is_call_operator ||
      sole_parameter_type(function) != "float") {
    return {};
  }
  bool has_rival = false;
  for (const Declaration* other :
       overloads_of(function.name(), record, context.source)) {
    const std::string type = sole_parameter_type(*other);
    if (other == &function || type.empty()) {
      continue;
    }
    if (is_half_name(type, context.source) ||
        (other->is_template() && mentions(other->nodes[1].children, type))) {
      return {};
    }
    has_rival = true;
  }
  const NodeSpan nodes = function.nodes;
  const NodeSpan name = nodes.subspan(
      function.name_at, function.parameters_at - function.name_at);
  const NodeSpan qualifiers =
      nodes.subspan(function.parameters_at + 1,
                    function.body_at - function.parameters_at - 1);
  if (!has_rival || at(nodes, function.name_at - 1).is("::")) {
    return {};
  }
  // A template, so that the library's own overload for half still wins.
  return code(
      "template <__ml::same<half> __H> $ $(__H __x) $ { return $(float(__x)); "
      "}",
      {nodes.first(function.name_at), name, qualifiers, name});
}

}  // namespace metalloid::msl
