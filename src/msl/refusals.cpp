#include "msl/refusals.h"

#include <array>

#include "base/format.h"
#include "msl/entry.h"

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

void check_word(NodeSpan nodes, size_t i, const Program& program) {
  const Node& node = nodes[i];
  if (node.is_any({"asm", "__asm", "__asm__"})) {
    refuse(node, "inline AIR assembly", "Use the standard library's functions");
  }
  if (node.is_any({"ext_vector_type", "__ext_vector_type__", "vector_size"}) &&
      at(nodes, i + 1).is(Group::parens) && i == 0) {
    refuse(node, "Clang's vector attributes", "Use vec<T, N>");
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
  if ((is_variable || declaration.kind == Declaration::Kind::alias) &&
      space < nodes.size() && !has_word(nodes, "*") && !has_word(nodes, "&")) {
    refuse(
        nodes[space],
        "threadgroup storage outside a function or through an alias",
        "Declare the variable in the kernel, with 'threadgroup' written out");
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

void refuse_unsupported(const Reach& reach, const Program& program) {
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
  }
}

}  // namespace metalloid::msl
