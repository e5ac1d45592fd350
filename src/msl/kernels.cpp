#include "msl/kernels.h"

#include <algorithm>
#include <set>

#include "base/format.h"
#include "msl/addresses.h"
#include "msl/integer_constants.h"
#include "msl/syntax/writer.h"

namespace metalloid::msl {
namespace {

using Kind = Declaration::Kind;

std::optional<std::string> host_name_of(const Declaration& declaration) {
  const std::optional<NodeSpan> pieces =
      find_attribute(declaration.head(), "host_name");
  if (!pieces) {
    return std::nullopt;
  }
  std::string name;
  for_each_node(*pieces, [&](NodeSpan nodes, size_t i) {
    const Node& piece = nodes[i];
    if (piece.text.starts_with('"')) {
      name += piece.text.substr(1, piece.text.size() - 2);
    } else if (!piece.is(Group::parens)) {
      throw Fault{piece.location, "host_name takes string literals only"};
    }
  });
  return name;
}

/// The parameter's own tokens, then those of the aliases that it names.
Nodes with_aliases(NodeSpan parameter, const Program& program) {
  Nodes nodes = copy_of(parameter);
  for (const Node& node : parameter.first(
           std::min(declared_name_at(parameter), parameter.size()))) {
    for (const Item* item : program.named(node.text)) {
      if (item->declaration->kind == Kind::alias) {
        append(nodes, item->declaration->nodes);
      }
    }
  }
  return nodes;
}

AddressSpace space_of(NodeSpan nodes) {
  const auto word = std::ranges::find_if(nodes, &Node::is_address_space);
  if (word == nodes.end() || word->is("thread")) {
    return AddressSpace::thread;
  }
  if (word->is("threadgroup")) {
    return AddressSpace::threadgroup;
  }
  return word->is("device") ? AddressSpace::device : AddressSpace::constant;
}

std::optional<BuiltIn> built_in_of(NodeSpan parameter) {
  std::optional<BuiltIn> built_in;
  for (const NodeSpan attribute : attributes_of(parameter)) {
    const Node& name = at(attribute, 0);
    if (const std::optional<BuiltIn> found = built_in_named(name.text)) {
      built_in = found;
    } else if (!name.is_any({"buffer", "threadgroup", "function_constant",
                             "maybe_unused", "clang", "gnu"})) {
      throw Fault{
          name.location,
          formatted("[[{}]] is not supported on a kernel's parameter. Use "
                    "buffers, threadgroup memory and the thread built-ins",
                    name.text)};
    }
  }
  return built_in;
}

EntryParameter read_parameter(NodeSpan written, size_t position,
                              const Declaration& definition,
                              const Program& program) {
  Nodes nodes = copy_of(written);
  std::erase_if(nodes,
                [](const Node& node) { return node.is(Group::attribute); });
  const Nodes type = with_aliases(nodes, program);
  const Node& name = at(nodes, declared_name_at(nodes));
  if (nodes.empty()) {
    throw Fault{written.empty() ? definition.location() : written[0].location,
                "a parameter has no type. Write one, as in 'uint i "
                "[[thread_position_in_grid]]'"};
  }
  const Location location = nodes[0].location;
  EntryParameter parameter{
      .name = name.is_name() ? name.text : formatted("argument{}", position),
      .declaration = to_text(nodes),
      .place = place_of(location, program.files),
      .built_in = built_in_of(written),
      .space = space_of(type),
      .is_reference = has_word(type, "&"),
      .is_used =
          name.is_name() &&
          mentions(only(definition.nodes[definition.body_at]), name.text)};
  parameter.holds_addresses =
      parameter.is_used && holds_addresses(nodes, program);
  const bool is_indirect = parameter.is_reference || has_word(type, "*") ||
                           nodes.back().is(Group::brackets);
  if (!parameter.built_in &&
      (parameter.space == AddressSpace::thread || !is_indirect)) {
    throw Fault{
        location,
        formatted("a launch cannot supply '{}'. Make it a pointer or reference "
                  "to device, constant or threadgroup memory, or give it a "
                  "built-in's attribute such as [[thread_position_in_grid]]",
                  parameter.declaration)};
  }
  return parameter;
}

/// Those without an index take the lowest ones that are free, in order.
void number_slots(std::vector<EntryParameter>& parameters,
                  const std::vector<NodeSpan>& written, bool of_threadgroup,
                  const Program& program) {
  std::set<uint32_t> taken;
  std::vector<EntryParameter*> unnumbered;
  for (size_t i = 0; i < parameters.size(); ++i) {
    EntryParameter& parameter = parameters[i];
    if (parameter.built_in ||
        (parameter.space == AddressSpace::threadgroup) != of_threadgroup) {
      continue;
    }
    const auto given =
        find_attribute(written[i], of_threadgroup ? "threadgroup" : "buffer");
    if (!given) {
      unnumbered.push_back(&parameter);
      continue;
    }
    const std::optional<uint32_t> index = evaluate_index(*given, program);
    if (!index) {
      throw Fault{
          written[i][0].location,
          formatted("cannot work out the index '{}' of '{}'. Write it with "
                    "literals, +, -, * and constants or enumerators whose "
                    "names have one meaning",
                    to_text(*given), parameter.name)};
    }
    parameter.index = *index;
    taken.insert(*index);
  }
  uint32_t next = 0;
  for (EntryParameter* parameter : unnumbered) {
    while (taken.contains(next)) {
      ++next;
    }
    parameter->index = next++;
  }
}

}  // namespace

NodeSpan KernelSite::reference() const {
  const NodeSpan nodes = item->declaration->nodes;
  size_t start = item->declaration->name_at;
  const size_t end = start + (at(nodes, start + 1).is(Group::angles) ? 2 : 1);
  while (at(nodes, start - 1).is("::") && at(nodes, start - 2).is_name()) {
    start -= 2;
  }
  return nodes.subspan(start, end - start);
}

std::vector<KernelSite> find_kernels(const Program& program) {
  std::vector<KernelSite> sites;
  std::unordered_map<std::string, const Declaration*> first_named;
  for (const Item& item : program.items) {
    const Declaration& declaration = *item.declaration;
    const bool is_plain = declaration.kind == Kind::function &&
                          declaration.has_body() &&
                          declaration.template_parameters().empty();
    if ((!is_plain && declaration.kind != Kind::instantiation) ||
        declaration.name_at >= declaration.nodes.size()) {
      continue;
    }
    const std::optional<std::string> host_name = host_name_of(declaration);
    if (!host_name &&
        (!declaration.is_kernel() || !is_plain || declaration.is_template())) {
      continue;
    }
    sites.push_back(
        {host_name.value_or(item.scope + std::string(declaration.name())),
         &item});
    const auto [first, is_new] =
        first_named.emplace(sites.back().name, &declaration);
    if (!is_new) {
      throw Fault{
          declaration.location(),
          formatted(
              "two kernels are named '{}'. Rename this one, or the one at",
              first->first),
          first->second->location()};
    }
  }
  return sites;
}

const Declaration& definition_of(const KernelSite& site,
                                 const Program& program) {
  const Declaration& named = *site.item->declaration;
  if (named.has_body()) {
    return named;
  }
  const std::string& function = named.nodes[named.name_at].text;
  const size_t given =
      split_at_commas(at(named.nodes, named.name_at + 1).children).size();
  std::vector<const Item*> candidates;
  for (const Item* item : program.named(function)) {
    const Declaration& candidate = *item->declaration;
    if (candidate.kind == Kind::function && candidate.has_body() &&
        !candidate.template_parameters().empty()) {
      candidates.push_back(item);
    }
  }
  const auto prefer = [&](const auto& fits) {
    if (std::ranges::any_of(candidates, fits)) {
      std::erase_if(candidates, std::not_fn(fits));
    }
  };
  prefer([](const Item* item) { return item->declaration->is_kernel(); });
  prefer([&](const Item* item) { return item->scope == site.item->scope; });
  prefer([&](const Item* item) {
    return item->declaration->parameters().size() == named.parameters().size();
  });
  prefer([&](const Item* item) {
    return item->declaration->template_parameters().size() == given;
  });
  if (candidates.size() != 1) {
    throw Fault{
        named.location(),
        formatted(
            "'{}' instantiates '{}', which has {} template definitions. It "
            "needs exactly one: define it, or rename its overloads",
            site.name, function, candidates.size())};
  }
  return *candidates[0]->declaration;
}

std::vector<EntryParameter> parameters_of(const Declaration& definition,
                                          const Program& program) {
  const std::vector<NodeSpan> written = definition.parameters();
  std::vector<EntryParameter> parameters;
  parameters.reserve(written.size());
  for (const NodeSpan parameter : written) {
    parameters.push_back(
        read_parameter(parameter, parameters.size(), definition, program));
  }
  number_slots(parameters, written, false, program);
  number_slots(parameters, written, true, program);
  return parameters;
}

}  // namespace metalloid::msl
