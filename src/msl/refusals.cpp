#include "msl/refusals.h"

#include <algorithm>
#include <array>

#include "base/format.h"
#include "msl/entry.h"
#include "msl/syntax/variables.h"

namespace metalloid::msl {
namespace {

struct Unsupported {
  /// The start of a type's or namespace's name.
  std::string_view prefix;
  std::string_view feature;
  std::string_view remedy;
};

constexpr std::string_view use_buffers = "Pass the data in a buffer";
constexpr std::array unsupported_types = {
    Unsupported{"texture1d", "textures", use_buffers},
    Unsupported{"texture2d", "textures", use_buffers},
    Unsupported{"texture3d", "textures", use_buffers},
    Unsupported{"texturecube", "textures", use_buffers},
    Unsupported{"texture_buffer", "textures", use_buffers},
    Unsupported{"depth2d", "textures", use_buffers},
    Unsupported{"depthcube", "textures", use_buffers},
    Unsupported{"imageblock", "imageblocks", use_buffers},
    Unsupported{"raytracing", "ray tracing", use_buffers},
    Unsupported{"intersector", "ray tracing", use_buffers},
    Unsupported{"intersection_query", "ray tracing", use_buffers},
    Unsupported{"acceleration_structure", "ray tracing", use_buffers},
    Unsupported{"visible_function_table", "function tables",
                "Call the functions by name"},
    Unsupported{"tensor", "Metal 4 tensors", "Use simdgroup_matrix"},
    Unsupported{"cooperative_tensor", "Metal 4 tensors",
                "Use simdgroup_matrix"},
    Unsupported{"mpp", "Metal 4 tensors", "Use simdgroup_matrix"},
};

[[noreturn]] void refuse(const Node& node, std::string_view feature,
                         std::string_view remedy) {
  throw Fault{node.location,
              formatted("'{}': Metalloid does not support {}. {}", node.text,
                        feature, remedy)};
}

/// Whether the name is used as a template or namespace, and so is no variable.
bool is_used_as_type(NodeSpan nodes, size_t i) {
  const Node& next = at(nodes, i + 1);
  const Node& argument = at(nodes, i + 2);
  return next.is("::") || at(nodes, i - 1).is("namespace") ||
         (next.is("<") &&
          (argument.is_address_space() || at(nodes, i + 3).is(">") ||
           (at(nodes, i + 3).is(",") && argument.is_identifier())));
}

void check_attributes(NodeSpan attributes) {
  for (const Node& name : attributes) {
    if (name.is_any({"ext_vector_type", "__ext_vector_type__", "vector_size",
                     "__vector_size__", "packed_vector_type",
                     "__packed_vector_type__", "matrix_type"})) {
      refuse(name, "Clang's vector attributes", "Use vec<T, N>");
    }
  }
}

constexpr std::string_view name_the_space =
    "Declare the variable in the kernel, with 'threadgroup' written out";

/// Whether the `threadgroup` at `index` is that of a pointer or reference.
bool qualifies_pointee(NodeSpan nodes, size_t index) {
  const size_t end = find_any(nodes, {";", ",", "="}, index);
  return std::ranges::any_of(nodes.subspan(index, end - index), is_indirection);
}

void check_threadgroup(NodeSpan nodes, size_t index) {
  size_t start = index;
  while (start > 0 && !nodes[start - 1].is(";") &&
         !nodes[start - 1].is(Group::braces)) {
    --start;
  }
  const NodeSpan statement =
      nodes.subspan(start, find_word(nodes, ";", index) - start);
  if ((has_word(statement, "typedef") || has_word(statement, "using")) &&
      !qualifies_pointee(nodes, index)) {
    refuse(nodes[index], "threadgroup storage through an alias",
           name_the_space);
  }
}

/// Lowering gives storage only to a declaration that is a statement.
void check_group(NodeSpan nodes, size_t index) {
  const NodeSpan inside = nodes[index].children;
  if (nodes[index].is(Group::attribute)) {
    check_attributes(inside);
  }
  const bool is_header = at(nodes, index - 1).is_any({"for", "if", "switch"});
  const size_t space = find_word(inside, "threadgroup");
  if ((is_header || nodes[index].is(Group::angles)) && space < inside.size() &&
      !qualifies_pointee(inside, space)) {
    refuse(inside[space],
           "threadgroup storage in a template's argument or a statement's head",
           name_the_space);
  }
}

void check_word(NodeSpan nodes, size_t i, const Program& program) {
  const Node& node = nodes[i];
  if (node.is_any({"asm", "__asm", "__asm__"})) {
    refuse(node, "inline AIR assembly", "Use the standard library's functions");
  }
  if (node.is("__attribute__")) {
    check_attributes(at(at(nodes, i + 1).children, 0).children);
  }
  if (node.is("threadgroup")) {
    check_threadgroup(nodes, i);
  }
  const bool declares =
      at(nodes, i + 1).is_name() && program.named(node.text).empty();
  if (declares && node.is("sampler")) {
    refuse(node, "samplers", use_buffers);
  }
  if (declares &&
      node.is_any({"command_buffer", "compute_command", "render_command"})) {
    refuse(node, "indirect command buffers", "Launch from the host");
  }
  if (node.is("coherent") && has_word(at(nodes, i + 1).children, "system") &&
      program.named(node.text).empty()) {
    refuse(node, "coherent(system), which is one of Apple's internals",
           "Use coherent(device), and let the host use the buffer between "
           "launches");
  }
  if (node.is("goto")) {
    refuse(node, "goto, and neither does Metal", "Use a loop with break");
  }
  if (!is_used_as_type(nodes, i) || !program.named(node.text).empty()) {
    return;
  }
  for (const Unsupported& type : unsupported_types) {
    if (node.text.starts_with(type.prefix) &&
        (type.prefix.size() > 6 || node.is(type.prefix))) {
      refuse(node, type.feature, type.remedy);
    }
  }
}

void check_storage(const Declaration& declaration) {
  const NodeSpan nodes = declaration.nodes;
  const bool is_variable = declaration.kind == Declaration::Kind::variable;
  const size_t space = find_word(nodes, "threadgroup");
  if (is_variable && space < nodes.size() && !qualifies_pointee(nodes, space)) {
    refuse(nodes[space], "threadgroup storage outside a function",
           name_the_space);
  }
  for (const NodeSpan attribute : attributes_of(nodes)) {
    if (is_variable && (built_in_named(at(attribute, 0).text) ||
                        at(attribute, 0).is("buffer"))) {
      refuse(attribute[0],
             "built-ins and buffers at program scope or in a struct",
             "Make it a parameter of the kernel");
    }
  }
}

}  // namespace

void refuse_unsupported(NodeSpan reference, const Reach& reach,
                        const Program& program) {
  for_each_node(reference, check_group);
  for (const Declaration* declaration : reach.all()) {
    if (at(declaration->nodes, 0).is("using") &&
        declaration->kind == Declaration::Kind::other) {
      continue;
    }
    check_storage(*declaration);
    for_each_node(declaration->nodes, [&](NodeSpan nodes, size_t i) {
      if (nodes[i].is_identifier()) {
        check_word(nodes, i, program);
      }
    });
    for_each_node(declaration->nodes, check_group);
  }
}

void refuse_other_stage(std::string_view name, const Program& program) {
  for (const Item* item : program.named(name)) {
    const Declaration& function = *item->declaration;
    for (const std::string_view stage :
         {"vertex", "fragment", "object", "mesh", "intersection", "visible"}) {
      if (function.kind == Declaration::Kind::function &&
          (at(function.nodes, 0).is(stage) ||
           find_attribute(function.head(), stage))) {
        refuse(function.nodes[function.name_at],
               formatted("{} functions", stage),
               "Only a kernel can be launched");
      }
    }
  }
}

}  // namespace metalloid::msl
