#include "msl/lower/space_choices.h"

#include <algorithm>
#include <map>

#include "base/format.h"
#include "msl/lower/overloads.h"
#include "msl/syntax/variables.h"
#include "msl/syntax/writer.h"

namespace metalloid::msl {
namespace {

using Kind = Declaration::Kind;

/// A parameter, a method's object, or an argument of a specialisation.
struct Slot {
  /// Empty for a value, and where the type is left to deduction.
  std::string space;

  /// Without qualifiers, `*` and `&`.
  std::string type;

  /// The user's class that the type starts with, if any.
  std::string record;
  bool is_const = false;
  bool is_pointer = false;
  bool is_reference = false;

  /// The type has a template's parameter in it.
  bool is_dependent = false;

  /// It is only that parameter, with no space, so it takes anything.
  bool is_generic = false;

  bool erases_like(const Slot& other) const {
    return type == other.type && is_pointer == other.is_pointer &&
           is_const == other.is_const;
  }
};

struct Candidate {
  const Declaration* declaration;
  std::vector<Slot> slots;
};
using Candidates = std::vector<Candidate>;

bool is_type_parameter(const Node& name, const Declaration* declaration) {
  return declaration != nullptr && declaration->is_template() &&
         name.is_name() && has_word(declaration->nodes[1].children, name.text);
}

Slot slot_of(NodeSpan written, const Declaration& owner,
             const Declaration* record, const Program& program) {
  Slot slot;
  Nodes type;
  for (const Node& node : written) {
    if (node.is_address_space() && slot.space.empty()) {
      slot.space = node.text;
    }
    slot.is_const = slot.is_const ||
                    (node.is_any({"const", "constant"}) && !slot.is_pointer);
    slot.is_pointer =
        slot.is_pointer || node.is("*") || node.is(Group::brackets);
    slot.is_reference = slot.is_reference || node.is_any({"&", "&&"});
    if (!node.is_address_space() && !is_indirection(node) &&
        !node.is(Group::brackets) &&
        !node.is_any({"const", "volatile", "__restrict", "__restrict__"})) {
      type.push_back(node);
    }
  }
  for_each_node(type, [&](NodeSpan nodes, size_t i) {
    slot.is_dependent = slot.is_dependent ||
                        is_type_parameter(nodes[i], &owner) ||
                        is_type_parameter(nodes[i], record);
  });
  const bool is_parameter = is_type_parameter(at(type, 0), &owner);
  slot.is_generic = slot.space.empty() && type.size() == 1 && is_parameter;
  slot.is_const = slot.is_const && (slot.is_pointer || slot.is_reference);
  slot.type = canonical_text(type);
  const auto& named = program.named(at(type, 0).text);
  if (!is_parameter && !named.empty() &&
      named[0]->declaration->kind == Kind::record) {
    slot.record = type[0].text;
  }
  return slot;
}

Candidate function_candidate(const Declaration& function,
                             const Declaration* record,
                             const Program& program) {
  Candidate candidate{&function};
  for (const NodeSpan parameter : function.parameters()) {
    Nodes type = copy_of(parameter.first(find_word(parameter, "=")));
    if (const size_t name = declared_name_at(type); name < type.size()) {
      type.erase(type.begin() + static_cast<ptrdiff_t>(name));
    }
    candidate.slots.push_back(slot_of(type, function, record, program));
  }
  if (record != nullptr && function.name() != record->name()) {
    const NodeSpan after = function.head().subspan(function.parameters_at);
    const NodeSpan qualifiers = after.first(find_word(after, "->"));
    const auto space =
        std::ranges::find_if(qualifiers, &Node::is_address_space);
    candidate.slots.push_back(
        {.space = space == qualifiers.end() ? "thread" : space->text,
         .is_const =
             has_word(qualifiers, "const") || has_word(qualifiers, "constant"),
         .is_reference = true});
  }
  return candidate;
}

/// The primary template has no slots if nothing can be read from it.
Candidate template_candidate(const Declaration& declaration,
                             const Program& program) {
  Candidate candidate{&declaration};
  const Node& arguments = at(declaration.nodes, declaration.name_at + 1);
  if (arguments.is(Group::angles)) {
    for (const NodeSpan argument : split_at_commas(arguments.children)) {
      candidate.slots.push_back(
          slot_of(argument, declaration, nullptr, program));
    }
  } else if (!declaration.members.empty() || has_word(declaration.nodes, ":") ||
             has_word(declaration.nodes, "=")) {
    candidate.slots.resize(
        declaration.template_parameters().size(),
        {.is_reference = true, .is_dependent = true, .is_generic = true});
  }
  return candidate;
}

/// Whether `other` could take some argument that is meant for `meant`.
bool could_take(const Slot& other, const Slot& meant) {
  if (meant.is_generic || other.is_generic) {
    return true;
  }
  const bool drops_const = meant.space == "constant" && !other.space.empty() &&
                           !other.is_const && !other.is_dependent;
  if (drops_const || meant.is_pointer != other.is_pointer) {
    return false;
  }
  if (meant.record != other.record) {
    return (meant.record.empty() && meant.is_dependent) ||
           (other.record.empty() && other.is_dependent);
  }
  return meant.type == other.type || meant.is_dependent || other.is_dependent ||
         !meant.is_pointer || meant.type == "void " || other.type == "void ";
}

/// The spaces that `meant` takes, and only Metal's rules keep from `other`.
std::vector<std::string> spaces_at_stake(const Slot& meant, const Slot& other) {
  if (other.space.empty() || meant.space == other.space) {
    return {};
  }
  if (!meant.space.empty()) {
    return {meant.space};
  }
  if (!meant.is_generic || !(other.is_pointer || meant.is_reference)) {
    return {};
  }
  return {"device", "threadgroup", "thread"};
}

/// Whether the two are alike, but that `other` adds `const`.
bool is_worse_match(const Candidate& other, const Candidate& meant) {
  return std::ranges::equal(meant.slots, other.slots,
                            [](const Slot& ours, const Slot& theirs) {
                              return ours.type == theirs.type &&
                                     ours.is_pointer == theirs.is_pointer &&
                                     (ours.is_const == theirs.is_const ||
                                      (theirs.is_const && !ours.is_dependent));
                            });
}

bool could_steal(const Candidate& other, const Candidate& meant,
                 const Candidates& all) {
  if (!std::ranges::equal(other.slots, meant.slots, could_take) ||
      is_worse_match(other, meant)) {
    return false;
  }
  for (size_t i = 0; i < meant.slots.size(); ++i) {
    for (const std::string& space :
         spaces_at_stake(meant.slots[i], other.slots[i])) {
      // Metal would pick such a twin, which `Collisions` finds to be equal.
      const auto is_twin = [&](const Candidate& twin) {
        return std::ranges::equal(twin.slots, other.slots,
                                  &Slot::erases_like) &&
               twin.slots[i].space == space;
      };
      if (std::ranges::none_of(all, is_twin)) {
        return meaning_of(*other.declaration) != meaning_of(*meant.declaration);
      }
    }
  }
  return false;
}

/// Whether any two with as many slots have different spaces in one.
bool differ_in_spaces(const Candidates& all) {
  std::map<size_t, const Candidate*> first_with;
  return std::ranges::any_of(all, [&](const Candidate& each) {
    const Candidate* first =
        first_with.try_emplace(each.slots.size(), &each).first->second;
    return !std::ranges::equal(each.slots, first->slots, {}, &Slot::space,
                               &Slot::space);
  });
}

void check_set(const Candidates& all) {
  // Most sets are spared the comparison of every pair.
  if (!differ_in_spaces(all)) {
    return;
  }
  for (const Candidate& later : all) {
    for (const Candidate& earlier : std::span(all.data(), &later)) {
      if (could_steal(later, earlier, all) ||
          could_steal(earlier, later, all)) {
        throw Fault{
            later.declaration->location(),
            formatted("Metalloid does not choose between definitions of '{}' "
                      "by address space. Rename this one, or the one at",
                      later.declaration->name()),
            earlier.declaration->location()};
      }
    }
  }
}

/// Definitions that compete, by their scope and name.
class Sets {
 public:
  explicit Sets(const Program& program) : program_(program) {}

  void add(const Declaration& declaration, const Declaration* record,
           const std::string& scope) {
    if (declaration.kind == Kind::function && declaration.has_body() &&
        !declaration.is_kernel()) {
      const NodeSpan name = declaration.head().subspan(
          declaration.name_at,
          declaration.name() == "operator"
              ? declaration.parameters_at - declaration.name_at
              : 1);
      sets_[scope + canonical_text(name)].push_back(
          function_candidate(declaration, record, program_));
    } else if (declaration.is_template() &&
               (declaration.kind == Kind::record ||
                declaration.kind == Kind::variable)) {
      sets_[scope + std::string(declaration.name())].push_back(
          template_candidate(declaration, program_));
    }
  }

  void check() const {
    for (const auto& [name, candidates] : sets_) {
      check_set(candidates);
    }
  }

 private:
  const Program& program_;
  std::map<std::string, Candidates> sets_;
};

void check_comparisons(NodeSpan nodes) {
  for (size_t i = 0; i < nodes.size(); ++i) {
    const Node& arguments = at(nodes, i + 1);
    if (nodes[i].is_any(
            {"is_same", "is_same_v", "is_convertible", "is_convertible_v"}) &&
        std::ranges::any_of(arguments.children, &Node::is_address_space)) {
      throw Fault{
          nodes[i].location,
          formatted("Metalloid's '{}' cannot tell address spaces apart. "
                    "Pass the choice as a template argument of its own",
                    nodes[i].text)};
    }
    // An assertion chooses nothing.
    if (!at(nodes, i - 1).is("static_assert")) {
      check_comparisons(nodes[i].children);
    }
  }
}

}  // namespace

void refuse_choices_by_space(const Reach& reach, const Program& program) {
  Sets sets(program);
  for (const Item& item : program.items) {
    const Declaration& declaration = *item.declaration;
    // A method that is defined outside its class is no rival to a function.
    if (reach.holds(declaration) &&
        !at(declaration.nodes, declaration.name_at - 1).is("::")) {
      sets.add(declaration, nullptr, item.scope);
    }
  }
  int records = 0;
  for (const Declaration* declaration : reach.all()) {
    check_comparisons(declaration->nodes);
    const std::string scope = formatted("#{}", ++records);
    for (const Declaration& member : declaration->members) {
      if (reach.holds(member)) {
        sets.add(member, declaration, scope);
      }
    }
  }
  sets.check();
}

}  // namespace metalloid::msl
