#include "msl/loops/storage.h"

#include <algorithm>

#include "base/format.h"
#include "msl/loops/uniformity.h"

namespace metalloid::msl::loops {
namespace {

using Kind = Step::Kind;
using Storage = Variable::Storage;

/// The region that is being gathered.
struct Pending {
  NameSet names;
  bool returns = false;

  /// Whether a uniform step means the same if it runs before the region.
  bool lets_pass(const Step& step) const {
    const auto is_named = [&](std::string_view name) {
      return names.contains(name);
    };
    const Facts& facts = step.facts;
    return (step.kind == Kind::definition ||
            (facts.is_closed && !facts.returns && !returns)) &&
           std::ranges::none_of(names_declared_by(step), is_named) &&
           std::ranges::none_of(facts.written, is_named, &Variable::name);
  }
};

void gather_regions(Step& block, size_t& regions) {
  Pending pending;
  size_t region = regions++;
  for (Step& step : block.children) {
    const bool is_statement =
        step.kind == Kind::work || step.kind == Kind::definition;
    if ((is_statement || step.kind == Kind::branch) && !step.is_uniform) {
      step.region = region;
      add_names(step.statement, pending.names);
      pending.returns = pending.returns || step.facts.returns;
    }
    step.is_hoisted =
        is_statement && step.is_uniform && pending.lets_pass(step);
    if (is_statement && (step.is_hoisted || step.region)) {
      continue;
    }
    if (step.kind == Kind::block) {
      gather_regions(step, regions);
    } else {
      for (Step& child : step.children) {
        gather_regions(child, regions);
      }
    }
    pending = {};
    region = regions++;
  }
}

std::vector<const Step*> steps_that_set(const Variable& variable) {
  std::vector<const Step*> steps = {variable.home};
  steps.insert(steps.end(), variable.writers.begin(), variable.writers.end());
  return steps;
}

/// Whether running the step again, anywhere in its block, gives the same.
bool can_be_replayed(const Step& step, const Variable& variable) {
  const Facts& facts = step.facts;
  const auto keeps_its_value = [&](const Variable* input) {
    return input->storage == Storage::replayed ||
           (input->is_uniform &&
            std::ranges::none_of(input->writers, [&](const Step* writer) {
              return writer->order > step.order &&
                     writer->order < step.parent->end;
            }));
  };
  return step.kind == Kind::work &&
         step.statement.kind == Statement::Kind::simple &&
         step.parent == variable.home->parent && facts.is_pure &&
         facts.is_closed && facts.is_cheap && !facts.returns &&
         facts.written.size() + facts.declared.size() == 1 &&
         std::ranges::all_of(facts.mentioned, keeps_its_value);
}

void find_replayed(Body& body) {
  for (Variable& variable : body.variables) {
    if (variable.is_uniform) {
      variable.storage = Storage::shared;
    } else if (variable.home != nullptr && variable.is_plain() &&
               !variable.escapes) {
      variable.storage = Storage::replayed;
    }
  }
  for (bool has_changed = true; std::exchange(has_changed, false);) {
    for (Variable& variable : body.variables) {
      if (variable.storage == Storage::replayed &&
          !std::ranges::all_of(steps_that_set(variable), [&](const Step* step) {
            return can_be_replayed(*step, variable);
          })) {
        variable.storage = Storage::local;
        has_changed = true;
      }
    }
  }
}

bool outlives_its_region(const Variable& variable) {
  const auto is_elsewhere = [&](const Step* step) {
    return step->region != variable.home->region;
  };
  if (variable.is_movable()) {
    return std::ranges::any_of(variable.users, is_elsewhere);
  }
  // Anything later in its scope may reach it through a pointer. A region is a
  // run of steps, so the last one tells.
  const Step* last = &variable.home->parent->children.back();
  while (last != variable.home && last->is_hoisted) {
    --last;
  }
  return last != variable.home &&
         (is_elsewhere(last) || last->kind == Kind::branch);
}

/// A replayed step must not come to mean a later local by a global's name.
void check_replayed_names(const Step& block, NameSet replayed) {
  for (const Step& step : block.children) {
    for (const std::string& name : names_declared_by(step)) {
      if (replayed.contains(name)) {
        throw Obstacle{step.location,
                       formatted("'{}' hides an earlier name", name)};
      }
    }
    const auto is_replayed = [](const Variable* variable) {
      return variable->storage == Storage::replayed;
    };
    if (std::ranges::any_of(step.facts.declared, is_replayed) ||
        std::ranges::any_of(step.facts.written, is_replayed)) {
      add_names(step.statement, replayed);
    }
    if (!step.children.empty()) {
      check_replayed_names(step, replayed);
    }
  }
}

}  // namespace

void choose_storage(Body& body) {
  size_t regions = 0;
  gather_regions(body.root, regions);
  find_replayed(body);
  check_replayed_names(body.root, {});
  for (Variable& variable : body.variables) {
    if (variable.storage != Storage::local || variable.home == nullptr ||
        !outlives_its_region(variable)) {
      continue;
    }
    variable.storage = Storage::stored;
    // An array's element has another type, and keeps no temporary alive.
    const Nodes& declaration = variable.home->statement.head;
    const NodeSpan head =
        NodeSpan(declaration).first(find_word(declaration, variable.name));
    const bool may_hold_temporary =
        variable.shape == Variable::Shape::other &&
        (has_word(head, "&&") || has_word(head, "decltype") ||
         (has_word(head, "&") && has_word(head, "const")));
    if (body.is_whole || (variable.is_in_decltype && !variable.is_movable()) ||
        may_hold_temporary) {
      throw Obstacle{
          variable.home->location,
          formatted("'{}' cannot be kept in an array", variable.name)};
    }
  }
}

}  // namespace metalloid::msl::loops
