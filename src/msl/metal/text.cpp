#include "msl/metal/text.h"

#include <algorithm>
#include <array>

#include "msl/integer_constants.h"
#include "msl/lower/function_constants.h"
#include "msl/metal/entries.h"
#include "msl/reach.h"
#include "msl/syntax/writer.h"

namespace metalloid::msl {
namespace {

using Form = MetalRequest::Form;
using Kind = Declaration::Kind;

/// What prelude/include/predefined.h expands, and Apple's spelling of it.
constexpr std::array<std::array<std::string_view, 2>, 10> apple_spellings = {{
    {"__builtin_bit_cast(float, 0x7f800000u)", "INFINITY"},
    {"__builtin_bit_cast(float, 0x7fc00000u)", "NAN"},
    {"__ml::float_infinity", "INFINITY"},
    {"__ml::float_nan", "NAN"},
    {"__ml::trailing_zeros<unsigned>", "__builtin_ctz"},
    {"__ml::leading_zeros<unsigned>", "__builtin_clz"},
    {"__ml::count_ones<unsigned>", "__builtin_popcount"},
    {"__ml::trailing_zeros<unsigned long>", "__builtin_ctzl"},
    {"__ml::leading_zeros<unsigned long>", "__builtin_clzl"},
    {"__ml::count_ones<unsigned long>", "__builtin_popcountl"},
}};

std::string with_apple_spellings(std::string text) {
  for (const auto& [ours, theirs] : apple_spellings) {
    for (size_t at = 0; (at = text.find(ours, at)) != std::string::npos;) {
      text.replace(at, ours.size(), theirs);
    }
  }
  return text;
}

/// The source with one kernel left in it, or with a new entry in its place.
class Selection {
 public:
  Selection(const Program& program, const KernelSite& site, Nodes entry)
      : site_(*site.item->declaration),
        definition_(definition_of(site, program)),
        entry_(std::move(entry)),
        reach_(program, Reach::Of::source) {
    reach_.add(definition_);
    reach_.add_mentions(entry_.empty() ? site_.nodes : site.reference());
    reach_.close();
    for (const Item& item : program.items) {
      if (item.declaration->is_kernel()) {
        kernel_names_.insert(item.declaration->name());
      }
    }
  }

  Nodes text_of(const Declarations& declarations) const {
    Nodes nodes;
    for (const Declaration& declaration : declarations) {
      if (&declaration == &site_) {
        append(nodes, entry_.empty() ? site_.nodes : entry_);
      } else if (declaration.kind == Kind::scope) {
        append(nodes, with_body(declaration, text_of(declaration.members)));
      } else if (keeps(declaration)) {
        append(nodes, declaration.members.empty()
                          ? declaration.nodes
                          : with_body(declaration,
                                      flatten(declaration.members,
                                              [](auto&) { return true; })));
      }
    }
    return nodes;
  }

 private:
  bool keeps(const Declaration& declaration) const {
    if (declaration.kind == Kind::instantiation) {
      return false;
    }
    if (declaration.is_kernel()) {
      const bool is_replaced =
          !entry_.empty() && declaration.name() == definition_.name();
      return !is_replaced && reach_.holds(declaration);
    }
    return declaration.kind != Kind::alias || reach_.holds(declaration) ||
           !names_a_kernel(declaration);
  }

  bool names_a_kernel(const Declaration& alias) const {
    bool found = false;
    for_each_node(alias.nodes, [&](NodeSpan nodes, size_t i) {
      found = found || kernel_names_.contains(nodes[i].text);
    });
    return found && mentions(alias.nodes, "decltype");
  }

  const Declaration& site_;
  const Declaration& definition_;
  Nodes entry_;
  Reach reach_;
  NameSet kernel_names_;
};

/// Follows aliases, and leaves the type unknown if it is no scalar or vector.
void read_type(NodeSpan nodes, const Program& program, int depth,
               FunctionConstant& constant) {
  const std::string prefix = has_word(nodes, "unsigned") ? "u" : "";
  for (const Node& node : nodes) {
    std::string word = node.is("size_t") ? "ulong" : node.text;
    if (word.ends_with("_t")) {
      word.resize(word.size() - 2);
    }
    if (const auto scalar = dtype_named(prefix + word)) {
      constant.dtype = scalar;
    } else if (word.size() > 1 && word.back() >= '2' && word.back() <= '4' &&
               dtype_named(word.substr(0, word.size() - 1))) {
      constant.dtype = dtype_named(word.substr(0, word.size() - 1));
      constant.components = word.back() - '0';
    }
    for (const Item* item : program.named(node.text)) {
      if (item->declaration->kind == Kind::alias && depth < 4) {
        read_type(item->declaration->nodes, program, depth + 1, constant);
      }
    }
  }
  if (!constant.dtype && !prefix.empty()) {
    constant.dtype = DType::uint32;
  }
}

}  // namespace

std::string metal_text(const Program& program, const KernelSite& site,
                       const MetalRequest& request) {
  NewEntry entry;
  if (request.form == Form::probe) {
    entry = probe_entry(program, site);
  } else if (request.form == Form::rewritten) {
    entry = rewritten_entry(program, site, request);
  }
  const Nodes nodes =
      request.form == Form::whole
          ? flatten(program.declarations, [](auto&) { return true; })
          : Selection(program, site, std::move(entry.nodes))
                .text_of(program.declarations);
  return "#include <metal_stdlib>\n" + entry.preamble +
         with_apple_spellings(write_source(nodes, program.files));
}

std::vector<FunctionConstant> function_constants_of(const Program& program) {
  std::vector<FunctionConstant> constants;
  for (const Item& item : program.items) {
    const Declaration& declaration = *item.declaration;
    if (!is_function_constant(declaration)) {
      continue;
    }
    const NodeSpan nodes = declaration.nodes;
    FunctionConstant constant{
        std::string(declaration.name()),
        evaluate_index(*find_attribute(nodes, "function_constant"), program)};
    read_type(nodes.first(declaration.name_at), program, 0, constant);
    constants.push_back(std::move(constant));
  }
  return constants;
}

}  // namespace metalloid::msl
