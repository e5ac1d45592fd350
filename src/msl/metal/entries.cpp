#include "msl/metal/entries.h"

#include <algorithm>
#include <array>
#include <set>

#include "base/format.h"
#include "msl/syntax/writer.h"

namespace metalloid::msl {
namespace {

constexpr std::string_view probe_templates = R"(
template <class T> struct metalloid_bare { typedef T type; enum { is_const = 0 }; };
template <class T> struct metalloid_bare<const T> { typedef T type; enum { is_const = 1 }; };
template <class T> struct metalloid_bare<volatile T> { typedef T type; enum { is_const = 0 }; };
template <class T> struct metalloid_bare<const volatile T> { typedef T type; enum { is_const = 1 }; };
template <class T> struct metalloid_layout { enum { size = sizeof(T), alignment = alignof(T) }; };
template <> struct metalloid_layout<void> { enum { size = 1, alignment = 1 }; };
template <class T> struct metalloid_kind { enum { dtype = 0, components = 1 }; };
template <class T, int N> struct metalloid_kind<metal::vec<T, N>> { enum { dtype = metalloid_kind<T>::dtype, components = N }; };
template <class T, int N> struct metalloid_kind<metal::packed_vec<T, N>> { enum { dtype = metalloid_kind<T>::dtype, components = N }; };
template <class T> struct metalloid_kind<metal::atomic<T>> { enum { dtype = metalloid_kind<T>::dtype, components = 1 }; };
template <class T> void metalloid_describe(device ulong* row, bool is_enabled, bool is_constant) {
  typedef typename metalloid_bare<T>::type Bare;
  row[0] = is_enabled ? 1 : 0;
  row[1] = is_constant || int(metalloid_bare<T>::is_const) != 0 ? 1 : 0;
  row[2] = ulong(metalloid_kind<Bare>::dtype);
  row[3] = ulong(metalloid_kind<Bare>::components);
  row[4] = ulong(metalloid_layout<Bare>::size);
  row[5] = ulong(metalloid_layout<Bare>::alignment);
}
)";

// In the order of AddressSpace.
constexpr std::array<std::string_view, 4> space_names = {
    "thread", "device", "constant", "threadgroup"};

std::string_view space_name(const EntryParameter& parameter) {
  return space_names.at(static_cast<size_t>(parameter.space));
}

/// Generated text that the writer puts out as it is. It must be one line.
Node verbatim(std::string text) { return {.text = std::move(text)}; }

/// The parameter as the declaration of a local with this name.
std::string as_local(NodeSpan parameter, std::string_view name) {
  Nodes nodes = copy_of(parameter);
  std::erase_if(nodes, [](const Node& node) {
    return node.is(Group::attribute) ||
           node.is_any({"__restrict", "__restrict__"});
  });
  const size_t place = std::min(declared_name_at(nodes), nodes.size());
  const bool is_array = at(nodes, nodes.size() - 1).is(Group::brackets);
  return formatted("{}{} {}", to_text(NodeSpan(nodes).first(place)),
                   is_array ? "*" : "", name);
}

/// A parameter's type, without what does not take part in deduction.
Nodes core_of(NodeSpan parameter) {
  Nodes nodes = copy_of(parameter);
  std::erase_if(nodes, [](const Node& n) { return n.is(Group::attribute); });
  nodes.resize(std::min(declared_name_at(nodes), nodes.size()));
  std::erase_if(nodes, [](const Node& node) {
    return node.is_address_space() || node.is_any({"const", "*", "&"});
  });
  return nodes;
}

/// "<float, 4>", with those that the instantiation leaves to be deduced.
std::string template_arguments(const Declaration& definition,
                               const KernelSite& site) {
  const Node& last = site.reference().back();
  std::string text = to_text(last.children);
  const std::vector<NodeSpan> wanted = definition.template_parameters();
  const std::vector<NodeSpan> patterns = definition.parameters();
  const std::vector<NodeSpan> given = site.item->declaration->parameters();
  for (size_t i = split_at_commas(last.children).size(); i < wanted.size();
       ++i) {
    const std::string& name = at(wanted[i], find_word(wanted[i], "=") - 1).text;
    const auto user = std::ranges::find_if(patterns, [&](NodeSpan pattern) {
      return to_text(core_of(pattern)) == name;
    });
    if (user != patterns.end() && given.size() == patterns.size()) {
      text += (text.empty() ? "" : ", ") +
              to_text(core_of(given[user - patterns.begin()]));
    } else if (has_word(wanted[i], "=") || has_word(wanted[i], "...")) {
      break;
    } else {
      throw Fault{last.location,
                  formatted("Metal needs template argument '{}' of '{}' "
                            "written out. Give it between the angle brackets",
                            name, site.name)};
    }
  }
  return "<" + text + " >";
}

/// The namespaces that lead from the kernel's name to its definition.
std::vector<std::string> qualifiers_of(const KernelSite& site) {
  std::vector<std::string> names;
  const NodeSpan reference = site.reference();
  for (size_t i = 0; at(reference, i + 1).is("::"); i += 2) {
    names.push_back(reference[i].text);
  }
  return names;
}

Nodes entry_of(const Declaration& definition, const KernelSite& site,
               const std::string& attributes, const std::string& parameters,
               Nodes body) {
  const std::string host_name =
      formatted("[[host_name(\"{}\")]]", metal_entry_name);
  const bool is_template = !definition.template_parameters().empty();
  const std::vector<std::string> scopes = qualifiers_of(site);
  Nodes nodes;
  for (const std::string& scope : scopes) {
    nodes.push_back(verbatim(formatted("namespace {} {{", scope)));
  }
  if (is_template) {
    append(nodes, NodeSpan(definition.nodes).first(2));
  }
  nodes.push_back(verbatim(formatted("{} {} kernel void {}({})", attributes,
                                     is_template ? "" : host_name,
                                     metal_entry_name, parameters)));
  nodes.back().location = definition.location();
  nodes.push_back(group_of(Group::braces, std::move(body)));
  if (is_template) {
    nodes.push_back(verbatim(
        formatted("template {0} kernel decltype({1}{2}) {1}{2};", host_name,
                  metal_entry_name, template_arguments(definition, site))));
  }
  nodes.push_back(verbatim(std::string(scopes.size(), '}')));
  return nodes;
}

std::string group_limit_of(const Declaration& definition,
                           const KernelSite& site) {
  constexpr std::string_view name = "max_total_threads_per_threadgroup";
  for (const Declaration* declaration : {site.item->declaration, &definition}) {
    if (const auto limit = find_attribute(declaration->head(), name)) {
      return formatted("[[{}({})]]", name, to_text(*limit));
    }
  }
  return "";
}

bool has_axes(BuiltIn built_in) {
  return built_in <= BuiltIn::dispatch_threads_per_threadgroup &&
         built_in != BuiltIn::thread_index_in_threadgroup;
}

/// Writes the parameters of a rewritten entry, and the locals that stand in for
/// the kernel's own.
class Rewriter {
 public:
  void add_built_in(BuiltIn built_in, const std::string& local,
                    const MetalParameter& type) {
    const std::string scalar(msl_name_of(type.dtype));
    std::string values;
    for (uint32_t axis = 0; axis < std::min(type.components, 3U); ++axis) {
      values += formatted("{}{}({})", axis == 0 ? "" : ", ", scalar,
                          value_of(built_in, axis));
    }
    locals += type.components == 1 ? formatted("{} = {}; ", local, values)
                                   : formatted("{} = {}{}({}); ", local, scalar,
                                               type.components, values);
  }

  void add_indirect(const EntryParameter& parameter, const std::string& local) {
    members += formatted("{} char* p{}; ", space_name(parameter), count_);
    locals += formatted(
        "{0} = {1}reinterpret_cast<decltype({2}{3})>(metalloid_table.p{4}); ",
        local, parameter.is_reference ? "*" : "",
        parameter.is_reference ? "&" : "", parameter.name, count_++);
  }

  /// Its index is written out, since others may have left the list.
  void add_direct(const EntryParameter& parameter, NodeSpan written) {
    const bool is_memory = parameter.space == AddressSpace::threadgroup;
    const auto condition = find_attribute(written, "function_constant");
    parameters += formatted(
        "{} [[{}({}){}]], ", as_local(written, parameter.name),
        is_memory ? "threadgroup" : "buffer", parameter.index,
        condition ? formatted(", function_constant({})", to_text(*condition))
                  : "");
  }

  std::string parameters;
  std::string locals;
  std::string members;

 private:
  std::string value_of(BuiltIn built_in, uint32_t axis) {
    const auto table = [&](std::string_view field) {
      return formatted("metalloid_table.{}[{}]", field, axis);
    };
    switch (built_in) {
      case BuiltIn::thread_position_in_grid:
        return table("first_thread") + " + " + raw(built_in, axis);
      case BuiltIn::threadgroup_position_in_grid:
        return table("first_group") + " + " + raw(built_in, axis);
      case BuiltIn::threads_per_grid:
      case BuiltIn::grid_size:
        return table("threads");
      case BuiltIn::threadgroups_per_grid:
        return table("groups");
      case BuiltIn::grid_origin:
        return "0";
      default:
        return axis == 0 || has_axes(built_in) ? raw(built_in, axis) : "0";
    }
  }

  /// Metal wants one width for all of a kernel's built-ins that have axes.
  std::string raw(BuiltIn built_in, uint32_t axis) {
    const std::string_view name = name_of(built_in);
    if (declared_.insert(built_in).second) {
      parameters += formatted("{0} metalloid_{1} [[{1}]], ",
                              has_axes(built_in) ? "uint3" : "uint", name);
    }
    return has_axes(built_in) ? formatted("metalloid_{}.{}", name, "xyz"[axis])
                              : formatted("metalloid_{}", name);
  }

  std::set<BuiltIn> declared_;
  size_t count_ = 0;
};

std::string probe_preamble() {
  std::string text(probe_templates);
  for (int code = 0; code <= static_cast<int>(DType::float32); ++code) {
    text += formatted(
        "template <> struct metalloid_kind<{}> {{ enum {{ dtype = {}, "
        "components = 1 }}; }};\n",
        msl_name_of(static_cast<DType>(code)), code + 1);
  }
  text +=
      "template <> struct metalloid_kind<signed char> : metalloid_kind<char> "
      "{};\n";
  for (const std::string_view space : space_names) {
    text += formatted(
        "template <class T> struct metalloid_{0} {{ typedef T type; }};\n"
        "template <class T> struct metalloid_{0}<{0} T*> {{ typedef T type; "
        "}};\ntemplate <class T> struct metalloid_{0}<{0} T&> {{ typedef T "
        "type; }};\n",
        space);
  }
  return text;
}

}  // namespace

NewEntry probe_entry(const Program& program, const KernelSite& site) {
  const Declaration& definition = definition_of(site, program);
  const std::vector<NodeSpan> written = definition.parameters();
  const std::vector<EntryParameter> parameters =
      parameters_of(definition, program);
  Nodes body;
  for (size_t i = 0; i < written.size(); ++i) {
    const EntryParameter& parameter = parameters[i];
    const auto condition = find_attribute(written[i], "function_constant");
    const std::string name = formatted("metalloid_type{}", i);
    body.push_back(verbatim(formatted(
        "typedef {}; metalloid_describe<typename metalloid_{}<typename "
        "metalloid_bare<{}>::type>::type>(metalloid_rows + {}, bool({}), {});",
        as_local(written[i], name), space_name(parameter), name,
        i * sizeof(ProbeRow) / sizeof(uint64_t),
        condition ? to_text(*condition) : "true",
        parameter.space == AddressSpace::constant)));
    body.back().location = at(written[i], 0).location;
  }
  return {probe_preamble(),
          entry_of(definition, site, "",
                   "device ulong* metalloid_rows [[buffer(0)]]", body)};
}

NewEntry rewritten_entry(const Program& program, const KernelSite& site,
                         const MetalRequest& request) {
  const Declaration& definition = definition_of(site, program);
  const std::vector<NodeSpan> written = definition.parameters();
  const std::vector<EntryParameter> parameters =
      parameters_of(definition, program);
  Rewriter rewriter;
  for (size_t i = 0; i < written.size(); ++i) {
    const EntryParameter& parameter = parameters[i];
    const std::string local = as_local(written[i], parameter.name);
    if (parameter.built_in) {
      if (parameter.is_used) {
        rewriter.add_built_in(*parameter.built_in, local,
                              request.parameters[i]);
      }
    } else if (request.parameters[i].is_indirect) {
      rewriter.add_indirect(parameter, local);
    } else {
      rewriter.add_direct(parameter, written[i]);
    }
  }
  return {
      formatted("struct MetalloidTable {{ ulong first_thread[3]; ulong "
                "first_group[3]; ulong threads[3]; ulong groups[3]; {}}};\n",
                rewriter.members),
      entry_of(
          definition, site, group_limit_of(definition, site),
          formatted("{}constant MetalloidTable& metalloid_table [[buffer({})]]",
                    rewriter.parameters, request.table_slot),
          {verbatim(rewriter.locals), definition.nodes[definition.body_at]})};
}

}  // namespace metalloid::msl
