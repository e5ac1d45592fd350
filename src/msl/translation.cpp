#include "msl/translation.h"

#include <algorithm>

#include "base/embedded.h"
#include "base/format.h"
#include "msl/address_spaces.h"
#include "msl/addresses.h"
#include "msl/const_casts.h"
#include "msl/foreign_names.h"
#include "msl/library_index.h"
#include "msl/loops/pass.h"
#include "msl/lower/declarations.h"
#include "msl/lower/function_constants.h"
#include "msl/lower/member_casts.h"
#include "msl/lower/space_choices.h"
#include "msl/lower/threadgroup.h"
#include "msl/lower/tokens.h"
#include "msl/refusals.h"
#include "msl/syntax/statements.h"
#include "msl/syntax/writer.h"

namespace metalloid::msl {
namespace {

using Kind = Declaration::Kind;

Reach reach_of(const Program& source, const KernelSite& site,
               const Declaration& definition) {
  Reach reach(source, Reach::Of::source);
  reach.add(definition);
  reach.add_mentions(site.item->declaration->nodes);
  reach.close();
  refuse_unsupported(site.reference(), reach, source);
  refuse_foreign_names(reach, source);
  check_address_spaces(reach, source);
  return reach;
}

void note_threadgroup_storage(const Statement& statement, EntryTraits& traits) {
  if (statement.kind == Statement::Kind::simple &&
      declares_threadgroup_storage(statement.head)) {
    traits.threadgroup_memory = true;
    traits.barriers = traits.barriers ||
                      mentions(lower_threadgroup_storage(
                                   statement.head, GroupStorage::outermost),
                               "threadgroup_barrier");
  }
  for (const Statement& child : statement.children) {
    note_threadgroup_storage(child, traits);
  }
}

void note_token(const Node& node, EntryTraits& traits) {
  if (node.kind == TokenKind::pragma) {
    const std::string words = pragma_words(node);
    const bool is_safe = words == "METALfpmath_mode(safe)";
    traits.demands_safe_math = traits.demands_safe_math || is_safe;
    // `on` and `safe` allow fusing within a statement only. g++ and NVRTC fuse
    // across statements or not at all.
    traits.forbids_contraction = traits.forbids_contraction || is_safe ||
                                 words.ends_with("contract(off)") ||
                                 words.ends_with("contract(on)") ||
                                 words.starts_with("STDCFP_CONTRACTO");
  } else if ((node.text.starts_with("simdgroup_") &&
              node.text.ends_with("8x8")) ||
             node.is_any(
                 {"simdgroup_matrix", "make_filled_simdgroup_matrix"})) {
    traits.simdgroup_matrices = traits.simd_operations = true;
  }
}

bool is_narrow(const Node& node) {
  const std::string& text = node.text;
  if (node.kind == TokenKind::number) {
    return text.ends_with('h') || text.ends_with('H') || text.ends_with("bf") ||
           text.ends_with("BF");
  }
  return text.find("half") != std::string::npos ||
         text.find("bfloat") != std::string::npos;
}

/// The instantiation counts too: it may be all that names the type.
bool has_narrow_floats(const Reach& reach, const KernelSite& site) {
  bool found = false;
  const auto look = [&](NodeSpan nodes, size_t i) {
    found = found || is_narrow(nodes[i]);
  };
  for_each_node(site.item->declaration->nodes, look);
  for (const Declaration* declaration : reach.all()) {
    for_each_node(declaration->nodes, look);
  }
  return found;
}

NameSet fields_of(const Reach& reach) {
  NameSet fields;
  for (const Declaration* declaration : reach.all()) {
    for (const Declaration& member : declaration->members) {
      fields.insert(member.names.begin(), member.names.end());
    }
    // A class inside a function is not scanned, so any name in it may be one.
    for_each_node(declaration->nodes, [&](NodeSpan nodes, size_t i) {
      if (at(nodes, i - 1).is_any({"struct", "union"}) ||
          at(nodes, i - 2).is_any({"struct", "union"})) {
        for (const Node& node : nodes[i].children) {
          fields.insert(node.text);
        }
      }
    });
  }
  return fields;
}

NameSet bit_fields_of(const Reach& reach) {
  NameSet names;
  const auto note = [&](NodeSpan nodes, size_t i) {
    const Node& before = at(nodes, i - 1);
    if (nodes[i].is_name() && at(nodes, i + 1).is(":") &&
        (before.is_name() || is_integer_name(before) || before.is(",")) &&
        has_word(nodes, ";")) {
      names.insert(nodes[i].text);
    }
  };
  for (const Declaration* declaration : reach.all()) {
    for_each_node(declaration->nodes, note);
    for (const Declaration& member : declaration->members) {
      for_each_node(member.head(), note);
    }
  }
  return names;
}

NameSet member_aliases_of(const Reach& reach, const Program& source) {
  NameSet aliases;
  NameSet others;
  for (const Declaration* declaration : reach.all()) {
    for (const Declaration& member : declaration->members) {
      (member.kind == Kind::alias ? aliases : others)
          .insert(member.names.begin(), member.names.end());
    }
  }
  std::erase_if(aliases, [&](std::string_view name) {
    return others.contains(name) || !source.named(name).empty() ||
           library_index().functions.contains(name);
  });
  return aliases;
}

FunctionsByName functions_of(const Reach& reach) {
  FunctionsByName functions;
  for (const Declaration* declaration : reach.all()) {
    if (declaration->kind == Kind::function) {
      functions[declaration->name()].push_back(declaration);
    }
  }
  return functions;
}

/// The part of the library that lowered code reaches, as text.
std::string library_text(const Program& library, NodeSpan lowered) {
  const Nodes entry_needs = code("__ml::element_traits __ml::make_built_in");
  Reach reach(library, Reach::Of::library);
  reach.add_mentions(lowered);
  reach.add_mentions(entry_needs);
  reach.close();
  return write_source(flatten(library.declarations,
                              [&](const Declaration& declaration) {
                                return reach.holds(declaration);
                              }),
                      library.files);
}

}  // namespace

Translation::Translation(const Program& source, const KernelSite& site)
    : source_(source),
      site_(site),
      definition_(definition_of(site, source)),
      reach_(reach_of(source, site, definition_)),
      effects_(reach_, site.reference()) {}

Entry Translation::entry() const {
  Entry entry{site_.name, parameters_of(definition_, source_)};
  EntryTraits& traits = entry.traits;
  traits.barriers = effects_.overall().barrier;
  traits.simd_operations = effects_.overall().simd;
  traits.atomics = effects_.overall().atomic;
  traits.volatile_accesses =
      reach_.names("volatile") || reach_.names("coherent");
  traits.uses_double = reach_.names("double");
  note_const_casts(reach_, definition_, entry.parameters);
  const bool casts_addresses = casts_integer_to_address(reach_, source_);
  const std::vector<NodeSpan> written = definition_.parameters();
  for (size_t i = 0; i < written.size(); ++i) {
    EntryParameter& parameter = entry.parameters[i];
    parameter.holds_addresses =
        parameter.holds_addresses ||
        (casts_addresses && parameter.is_used && !parameter.built_in &&
         holds_wide_integers(written[i], source_));
    traits.threadgroup_memory = traits.threadgroup_memory ||
                                parameter.space == AddressSpace::threadgroup;
    traits.group_relative_built_ins =
        traits.group_relative_built_ins ||
        (parameter.is_used && parameter.built_in &&
         is_group_relative(*parameter.built_in));
  }
  const auto note = [&](NodeSpan nodes, size_t i) {
    note_token(nodes[i], traits);
  };
  for_each_node(site_.item->declaration->nodes, note);
  for (const Declaration* declaration : reach_.all()) {
    for_each_node(declaration->nodes, note);
    if (declaration->kind == Kind::function && declaration->has_body()) {
      note_threadgroup_storage(
          parse_block(declaration->nodes[declaration->body_at].children),
          traits);
    }
  }
  return entry;
}

Nodes Translation::group_limit() const {
  constexpr std::string_view attribute = "max_total_threads_per_threadgroup";
  if (const auto limit =
          find_attribute(site_.item->declaration->head(), attribute)) {
    return code("constexpr unsigned __group_limit = $;", {*limit});
  }
  const auto limit = find_attribute(definition_.head(), attribute);
  const NodeSpan reference = site_.reference();
  if (!limit || (limit->size() == 1 && (*limit)[0].kind == TokenKind::number) ||
      !reference.back().is(Group::angles)) {
    return code("constexpr unsigned __group_limit = $;",
                {limit.value_or(code("0"))});
  }
  return code(
      "$ constexpr unsigned __limit_of() { return $; }"
      " constexpr unsigned __group_limit = __limit_of $();",
      {NodeSpan(definition_.nodes).first(2), *limit, reference.last(1)});
}

Nodes Translation::entry_declarations() const {
  const Declaration& named = *site_.item->declaration;
  const NodeSpan reference = site_.reference();
  // An instantiation's type may be all that gives some template arguments.
  Nodes type = copy_of(
      NodeSpan(named.nodes).first(reference.data() - named.nodes.data()));
  std::erase_if(type, [](const Node& node) {
    return node.is_any({"template", "kernel", "inline", "static"});
  });
  if (named.parameters_at != Declaration::none) {
    type = code("void $", {only(named.nodes[named.parameters_at])});
  }
  Nodes flags;
  for (const NodeSpan parameter : definition_.parameters()) {
    append(flags,
           code("bool($),", {find_attribute(parameter, "function_constant")
                                 .value_or(code("true"))}));
  }
  // Qualified, since a kernel may share its name with a function of `metal`.
  const Nodes address =
      code(formatted("&::__msl::{} $", site_.item->scope), {reference});
  const Nodes inner = code(
      "constexpr auto __kernel() { return $; } $ constexpr bool __flags[] = {$ "
      "true};",
      {named.has_body() ? address
                        : code("static_cast<__type<$>*>($)", {type, address}),
       group_limit(), flags});
  const std::string scope = site_.item->scope + "__here";
  return code(
      formatted("namespace {0} {{ $ }} constexpr auto __entry() {{ return "
                "{0}::__kernel(); }}"
                " constexpr auto& __enabled = {0}::__flags;"
                " constexpr unsigned __max_group_size = {0}::__group_limit;",
                scope),
      {inner});
}

Context Translation::context_for(const Constants& constants, Target target,
                                 Math math) const {
  Context context{source_,
                  standard_library(target, math),
                  reach_,
                  effects_,
                  constants,
                  target,
                  has_narrow_floats(reach_, site_),
                  fields_of(reach_),
                  functions_of(reach_),
                  bit_fields_of(reach_),
                  member_aliases_of(reach_, source_)};
  refuse_choices_by_space(reach_, source_);
  check_function_constants(context);
  return context;
}

std::string Translation::text(const Constants& constants, Target target,
                              Math math) const {
  Context context = context_for(constants, target, math);
  if (target != Target::cuda || !effects_.overall().simd) {
    return text_in(context);
  }
  // A vote around each product would cost more than the product.
  const EffectTable effects(reach_, site_.reference(),
                            EffectTable::Matrices::left_out);
  return text_in({source_, context.library, reach_, effects, constants, target,
                  context.has_narrow_floats, std::move(context.fields),
                  std::move(context.functions), std::move(context.bit_fields),
                  std::move(context.member_aliases)});
}

LoopForm Translation::loop_form(const Constants& constants, Math math) const {
  Context context = context_for(constants, Target::cpu, math);
  loops::Outcome outcome = loops::rewrite(definition_, entry(), context);
  if (!outcome.body) {
    return {.account = std::move(outcome.account)};
  }
  context.rewritten = &definition_;
  context.rewritten_body = std::move(*outcome.body);
  return {text_in(context), std::move(outcome.account)};
}

std::string Translation::text_in(const Context& context) const {
  const Target target = context.target;
  Nodes lowered = lower_declarations(context);
  if (target == Target::cuda) {
    loosen_member_casts(lowered);
  }
  Nodes entry = entry_declarations();
  answer_constant_queries(entry, context);
  append(lowered, lower_tokens(std::move(entry), target));
  const std::string_view raw =
      target == Target::cuda ? "metal/raw_cuda.h" : "metal/raw_cpu.h";
  return formatted("#line 1 \"<metalloid>/{}\"\n{}\nnamespace __msl {{{}{}}}\n",
                   raw, find_embedded(prelude_files(), raw).value_or(""),
                   library_text(context.library, lowered),
                   write_source(lowered, source_.files));
}

}  // namespace metalloid::msl
