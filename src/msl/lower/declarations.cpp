#include "msl/lower/declarations.h"

#include <algorithm>

#include "base/format.h"
#include "msl/lower/bodies.h"
#include "msl/lower/expressions.h"
#include "msl/lower/flow.h"
#include "msl/lower/function_constants.h"
#include "msl/lower/overloads.h"
#include "msl/lower/tokens.h"
#include "msl/syntax/writer.h"

namespace metalloid::msl {
namespace {

using Kind = Declaration::Kind;

Nodes::iterator position(Nodes& nodes, size_t index) {
  return nodes.begin() + static_cast<ptrdiff_t>(index);
}

void insert(Nodes& nodes, size_t index, const Nodes& more) {
  nodes.insert(position(nodes, index), more.begin(), more.end());
}

bool is_constructor(const Declaration& member, const Declaration* record) {
  return record != nullptr && member.kind == Kind::function &&
         member.name() == record->name() &&
         !at(member.nodes, member.name_at - 1).is("~");
}

/// Since C++20 even `S() = default;` keeps S from being an aggregate.
bool has_only_default_constructors(const Declaration& record) {
  return std::ranges::all_of(record.members, [&](const Declaration& member) {
    return !is_constructor(member, &record) ||
           has_word(member.nodes, "default");
  });
}

/// Nothing unless the class has a data member of this name.
Nodes member_type(const Node& name, const Declaration* record) {
  const auto declares_it = [&](const Declaration& member) {
    return member.kind == Kind::variable &&
           std::ranges::count(member.names, name.text) != 0;
  };
  return record != nullptr && std::ranges::any_of(record->members, declares_it)
             ? code("decltype(this->$)", {only(name)})
             : Nodes();
}

class DeclarationLowering {
 public:
  explicit DeclarationLowering(const Context& context)
      : context_(context), constant_uses_(context) {}

  /// `record` is the class that they are members of, if any.
  Nodes members(const Declarations& declarations, const Scope& scope,
                const std::string& path, const Declaration* record) {
    Nodes result;
    for (const Declaration& declaration : declarations) {
      if (declaration.kind == Kind::scope) {
        append(result,
               with_body(declaration,
                         members(declaration.members, scope,
                                 path + to_text(declaration.head()), nullptr)));
        continue;
      }
      if (!context_.reach.holds(declaration) ||
          is_needless(declaration, record)) {
        continue;
      }
      Nodes lowered = lower(declaration, scope, path, record);
      if (!collisions_.repeats(declaration, lowered, path)) {
        append(result, std::move(lowered));
        append(result, finish(forward_half(declaration, record)));
      }
    }
    return result;
  }

 private:
  static bool is_needless(const Declaration& declaration,
                          const Declaration* record) {
    const NodeSpan nodes = declaration.nodes;
    const bool opens_unsupported_namespace =
        at(nodes, 1).is("namespace") && nodes[0].is("using") &&
        (has_word(nodes, "raytracing") || has_word(nodes, "mpp"));
    return opens_unsupported_namespace ||
           (is_constructor(declaration, record) &&
            has_only_default_constructors(*record));
  }

  Nodes finish(Nodes nodes) const {
    answer_constant_queries(nodes, context_);
    return lower_tokens(std::move(nodes), context_.target);
  }

  Nodes lower(const Declaration& declaration, const Scope& outer,
              const std::string& path, const Declaration* record) {
    if (declaration.kind == Kind::function) {
      return finish(function(declaration, outer.inside(declaration), record));
    }
    if (declaration.kind == Kind::variable) {
      return finish(variable(declaration, outer.inside(declaration), record));
    }
    if (declaration.kind != Kind::record || !declaration.has_body()) {
      return finish(declaration.nodes);
    }
    // The members are finished already, and must not be finished twice.
    const NodeSpan nodes = declaration.nodes;
    Nodes result = finish(qualified_head(declaration, path));
    result.push_back(
        group_of(Group::braces,
                 members(declaration.members, outer.inside(declaration),
                         formatted("{}#{}", path, ++records_), &declaration)));
    append(result, finish(copy_of(nodes.subspan(declaration.body_at + 1))));
    return result;
  }

  /// NVRTC does not find the template to specialise through `using namespace`.
  Nodes qualified_head(const Declaration& record,
                       const std::string& path) const {
    Nodes head = copy_of(record.head());
    const bool is_bare_specialisation =
        at(head, record.name_at + 1).is(Group::angles) &&
        !at(head, record.name_at - 1).is("::");
    const bool is_users = std::ranges::any_of(
        context_.source.named(record.name()), [](const Item* item) {
          return !at(item->declaration->nodes, item->declaration->name_at + 1)
                      .is(Group::angles);
        });
    if (path.empty() && is_bare_specialisation && !is_users &&
        context_.library.has_type(record.name())) {
      insert(head, record.name_at, code("metal::"));
    }
    return head;
  }

  Nodes function(const Declaration& declaration, const Scope& scope,
                 const Declaration* record) const {
    const NodeSpan written = declaration.nodes;
    const NodeSpan head = declaration.head();
    const size_t initialisers = find_word(head, ":", declaration.parameters_at);
    Nodes nodes;
    for (size_t i = 0; i < initialisers; ++i) {
      const bool qualifies_constructor = i > declaration.parameters_at &&
                                         head[i].is("constant") &&
                                         is_constructor(declaration, record);
      if (!qualifies_constructor &&
          !(i < declaration.name_at && head[i].is("kernel"))) {
        nodes.push_back(head[i]);
      }
    }
    for (size_t i = initialisers; i < head.size(); ++i) {
      const bool is_list =
          head[i].is(Group::parens) || head[i].is(Group::braces);
      nodes.push_back(
          is_list ? lower_initialiser(head[i], member_type(head[i - 1], record),
                                      scope)
                  : head[i]);
    }
    if (declaration.has_body()) {
      nodes.push_back(&declaration == context_.rewritten
                          ? context_.rewritten_body
                          : lower_body(written[declaration.body_at], scope));
    }
    const size_t specifiers = declaration.is_template() ? 2 : 0;
    if (declaration.is_kernel() ||
        (must_inline(context_) && declaration.has_body())) {
      insert(nodes, specifiers,
             code(has_word(head, "inline")
                      ? "__attribute__((always_inline))"
                      : "__attribute__((always_inline)) inline"));
    }
    if (record != nullptr && declaration.is_template() &&
        written[1].children.empty()) {
      refuse_named_specialisation(declaration);
      nodes.erase(nodes.begin(), position(nodes, 2));
    }
    return nodes;
  }

  /// g++ takes no `template <>` inside a class. Without it the function is an
  /// overload, which is the same unless a call gives template arguments.
  void refuse_named_specialisation(const Declaration& method) const {
    for (const Declaration* user : context_.reach.all()) {
      for_each_node(user->nodes, [&](NodeSpan nodes, size_t i) {
        if (nodes[i].is(method.name()) && at(nodes, i + 1).is(Group::angles)) {
          throw Fault{method.location(),
                      formatted("Metalloid does not support a specialisation "
                                "of '{}' inside its class when "
                                "it is named with template arguments. Move it "
                                "after the class",
                                method.name())};
        }
      });
    }
  }

  Nodes variable(const Declaration& declaration, const Scope& scope,
                 const Declaration* record) const {
    if (is_function_constant(declaration)) {
      return lower_function_constant(declaration, constant_uses_, context_);
    }
    const NodeSpan written = declaration.nodes;
    const NodeSpan specifiers = written.first(declaration.name_at);
    const bool is_indirect =
        has_word(specifiers, "*") || has_word(specifiers, "&");
    if (record != nullptr && !has_word(specifiers, "static")) {
      // g++ takes no member with constructors in an anonymous struct.
      const bool needs_twin = record->names.empty() &&
                              has_word(record->head(), "struct") &&
                              !is_indirect && !has_word(written, ":");
      return needs_twin
                 ? code("__ml::plain_t<$> $",
                        {specifiers, written.subspan(declaration.name_at)})
                 : declaration.nodes;
    }
    Nodes nodes = copy_of(specifiers);
    append(nodes, lower_constant_expressions(
                      written.subspan(declaration.name_at), scope));
    const bool is_initialised =
        has_word(written, "=") ||
        at(written, written.size() - 2).is(Group::braces) ||
        declaration.parameters_at != Declaration::none;
    if (has_word(specifiers, "constant") &&
        !has_word(specifiers, "constexpr") && is_initialised) {
      insert(nodes, declaration.is_template() ? 2 : 0, code("constexpr"));
    }
    return nodes;
  }

  Nodes forward_half(const Declaration& declaration,
                     const Declaration* record) const {
    if (declaration.kind != Kind::function ||
        is_constructor(declaration, record)) {
      return {};
    }
    return half_overload(declaration, record, context_);
  }

  const Context& context_;
  ConstantUses constant_uses_;
  Collisions collisions_;
  int records_ = 0;
};

}  // namespace

Nodes lower_declarations(const Context& context) {
  return DeclarationLowering(context).members(context.source.declarations,
                                              Scope(context), "", nullptr);
}

}  // namespace metalloid::msl
