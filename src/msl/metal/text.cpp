#include "msl/metal/text.h"

#include <algorithm>
#include <array>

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
        append(nodes,
               declaration.members.empty()
                   ? declaration.nodes
                   : with_body(declaration, flatten(declaration.members)));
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

}  // namespace

std::string metal_text(const Program& program, const KernelSite& site,
                       const MetalRequest& request) {
  NewEntry entry;
  if (request.form == Form::probe) {
    entry = probe_entry(program, site);
  } else if (request.form == Form::rewritten) {
    entry = rewritten_entry(program, site, request);
  }
  const Nodes nodes = request.form == Form::whole
                          ? flatten(program.declarations)
                          : Selection(program, site, std::move(entry.nodes))
                                .text_of(program.declarations);
  return "#include <metal_stdlib>\n" + entry.preamble +
         with_apple_spellings(write_source(nodes, program.files));
}

}  // namespace metalloid::msl
