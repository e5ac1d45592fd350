// Two lanes' addresses, the conditions under which they get there, and the
// difference between the lanes make a system of integers. With no solution,
// they cannot overlap.
#include "compiler/passes/lockstep/lane_overlaps.h"

#include <set>

namespace metalloid::compiler {
namespace {

/// The system for two lanes, which are its sides 0 and 1.
class LanePair {
 public:
  LanePair(IndexVariables& variables, const SharedAccess& earlier,
           const SharedAccess& later, const llvm::Loop* turned)
      : variables_(variables), accesses_{&earlier, &later}, turned_(turned) {}

  bool may_overlap(const std::array<LinearForm, 2>& addresses,
                   const std::array<const Constraints*, 2>& conditions,
                   const std::optional<std::array<LinearForm, 2>>& stored) {
    for (const int side : {0, 1}) {
      constraints_.push_back(
          greater(on(side, addresses[side]) +
                      static_cast<int64_t>(accesses_[side]->size_bytes),
                  on(1 - side, addresses[1 - side])));
    }
    for (const int side : {0, 1}) {
      for (const Constraint& condition : *conditions[side]) {
        if (bears_on_lanes(side, condition.form)) {
          require(side, condition);
        }
      }
    }
    if (turned_ != nullptr && turned_->contains(accesses_[0]->instruction)) {
      const LinearForm turns = variables_.turns_of(*turned_);
      constraints_.push_back(greater(on(1, turns), on(0, turns)));
    }
    std::vector<Alternatives> choices = {differences({variables_.lane()})};
    if (variables_.position().size() > 1) {
      choices.push_back(differences(variables_.position()));
      keep_rows_apart(addresses);
    }
    if (stored) {
      add_differences((*stored)[0], (*stored)[1], choices.emplace_back());
    }
    compare_products(choices);
    return may_have_solution(constraints_, choices);
  }

 private:
  struct Product {
    LinearForm value;
    LinearForm count;
    LinearForm stride;
  };

  /// The ways in which the two lanes' values can differ.
  void add_differences(const LinearForm& first, const LinearForm& second,
                       Alternatives& ways) {
    constexpr size_t max_steps = 16;
    const auto variable_of = [&](const LinearForm& form) {
      const int number = form.is_constant() ? -1 : form.terms.begin()->first;
      return form == LinearForm::of_variable(number) ? &variables_[number]
                                                     : nullptr;
    };
    const IndexVariable* one = variable_of(first);
    const IndexVariable* other = variable_of(second);
    if (one != nullptr && other != nullptr && !one->operands.empty() &&
        one->operation == other->operation && ++steps_ < max_steps) {
      for (const auto& [a, b] : llvm::zip(one->operands, other->operands)) {
        add_differences(a, b, ways);
      }
    } else if (on(0, first) != on(1, second)) {
      ways.push_back({greater(on(0, first), on(1, second))});
      ways.push_back({greater(on(1, second), on(0, first))});
    }
  }

  /// Whether both lanes have the same value of it.
  bool is_common(int number) const {
    const IndexVariable& variable = variables_[number];
    const llvm::Loop* loop = variable.loop;
    return variable.is_uniform &&
           (loop == nullptr ||
            (loop->contains(accesses_[0]->instruction) &&
             loop->contains(accesses_[1]->instruction) &&
             (turned_ == nullptr || !turned_->contains(loop))));
  }

  /// Gives the form as one lane has it, and adds what is known of its parts.
  LinearForm on(int side, const LinearForm& form) {
    LinearForm own = {form.constant};
    for (const auto& [number, factor] : form.terms) {
      own.terms[2 * number + (is_common(number) ? 0 : side)] = factor;
      if (!known_.emplace(side, number).second) {
        continue;
      }
      const LinearForm alone = LinearForm::of_variable(number);
      const IndexVariable& variable = variables_[number];
      if (variable.range.least != -Interval::unbounded) {
        require(side, at_least(alone, {variable.range.least}));
      }
      if (variable.range.greatest != Interval::unbounded) {
        require(side, at_least({variable.range.greatest}, alone));
      }
      for (const Constraint& fact : variable.facts) {
        require(side, fact);
      }
      if (variable.is_product) {
        Product product = {on(side, alone), on(side, variable.operands[0]),
                           on(side, variable.operands[1])};
        products_.push_back(std::move(product));
      }
    }
    return own;
  }

  void require(int side, const Constraint& constraint) {
    LinearForm form = on(side, constraint.form);
    constraints_.push_back({std::move(form), constraint.is_equality});
  }

  bool bears_on_lanes(int side, const LinearForm& condition) const {
    return llvm::any_of(condition.terms, [&](const auto& term) {
      return !variables_[term.first].is_uniform ||
             known_.contains({side, term.first});
    });
  }

  Alternatives differences(llvm::ArrayRef<LinearForm> forms) {
    Alternatives alternatives;
    for (const LinearForm& form : forms) {
      for (const int side : {0, 1}) {
        alternatives.push_back({greater(on(side, form), on(1 - side, form))});
      }
    }
    return alternatives;
  }

  /// A store to `s[16 * y + x]` shows that x is below 16. Otherwise its own
  /// lanes would collide, and no order of statements would give that a meaning.
  void keep_rows_apart(const std::array<LinearForm, 2>& addresses) {
    for (const auto& [inner, outer] : {std::pair(0, 1), std::pair(1, 0)}) {
      const LinearForm& along = variables_.position()[inner];
      const LinearForm& across = variables_.position()[outer];
      const auto row_length = [&](int side) {
        const LinearForm& address = addresses[side];
        const int64_t step = address.factor_of(along.terms.begin()->first);
        return step > 0 ? address.factor_of(across.terms.begin()->first) / step
                        : 0;
      };
      for (const int side : {0, 1}) {
        const int64_t length = row_length(side);
        if (length > 1 &&
            (accesses_[side]->is_write || row_length(1 - side) == length)) {
          require(side, greater({length}, along));
        }
      }
    }
  }

  /// Multiples of one stride are equal, or at least that far apart.
  void compare_products(std::vector<Alternatives>& choices) const {
    constexpr size_t max_choices = 6;
    const auto compare = [&](const Product& one, const Product& other) {
      if (one.stride == other.stride && one.value != other.value &&
          choices.size() < max_choices) {
        choices.push_back(
            {{equal(one.count, other.count), equal(one.value, other.value)},
             {greater(one.count, other.count),
              at_least(one.value, other.value + one.stride)},
             {greater(other.count, one.count),
              at_least(other.value, one.value + one.stride)},
             {greater(one.count, other.count), greater({}, one.stride)},
             {greater(other.count, one.count), greater({}, one.stride)}});
      }
    };
    for (const auto& [index, one] : llvm::enumerate(products_)) {
      for (const Product& other : llvm::drop_begin(products_, index + 1)) {
        compare(one, other);
      }
    }
    for (const Product& product : products_) {
      compare(product, {{}, {}, product.stride});
    }
  }

  IndexVariables& variables_;
  std::array<const SharedAccess*, 2> accesses_;
  const llvm::Loop* turned_;
  Constraints constraints_;
  std::set<std::pair<int, int>> known_;
  std::vector<Product> products_;
  size_t steps_ = 0;
};

}  // namespace

bool LaneOverlaps::may_overlap(const SharedAccess& earlier,
                               const SharedAccess& later,
                               const llvm::Loop* turned) {
  // Keeps the time to compile in proportion to the kernel.
  constexpr size_t max_systems = 2000;
  if (earlier.objects.size() != 1 || later.objects.size() != 1 ||
      earlier.size_bytes == 0 || later.size_bytes == 0) {
    return true;
  }
  const std::array addresses = {forms_.of(earlier.address),
                                forms_.of(later.address)};
  const auto* first = llvm::dyn_cast<llvm::StoreInst>(earlier.instruction);
  const auto* second = llvm::dyn_cast<llvm::StoreInst>(later.instruction);
  const auto solve =
      [&](const std::optional<std::array<LinearForm, 2>>& stored) {
        return ++systems_ > max_systems ||
               LanePair(variables_, earlier, later, turned)
                   .may_overlap(
                       addresses,
                       {&conditions_of(earlier.instruction->getParent()),
                        &conditions_of(later.instruction->getParent())},
                       stored);
      };
  const auto shape_of = [](const SharedAccess& access, LinearForm address) {
    address.constant = 0;
    return Shape(std::move(address), access.instruction->getParent(),
                 access.size_bytes, access.is_write);
  };
  const auto [answer, is_new] = answers_.try_emplace(
      {shape_of(earlier, addresses[0]), shape_of(later, addresses[1]),
       addresses[1].constant - addresses[0].constant, turned});
  answer->second = is_new ? solve(std::nullopt) : answer->second;
  // Two stores of the same value may come in either order.
  const auto is_whole_element = [](const llvm::StoreInst* store,
                                   uint64_t bytes) {
    return store != nullptr && store->getAlign().value() >= bytes &&
           !store->getValueOperand()->getType()->isPointerTy();
  };
  if (answer->second && is_whole_element(first, earlier.size_bytes) &&
      is_whole_element(second, later.size_bytes) &&
      first->getOperand(0)->getType() == second->getOperand(0)->getType()) {
    return solve(std::array{forms_.of(first->getOperand(0)),
                            forms_.of(second->getOperand(0))});
  }
  return answer->second;
}

/// Of the nearest branches that a lane must have taken to get there.
const Constraints& LaneOverlaps::conditions_of(llvm::BasicBlock* block) {
  constexpr size_t max_conditions = 10;
  const auto [found, is_new] = conditions_.try_emplace(block);
  Constraints& conditions = found->second;
  for (const llvm::DomTreeNode* node = dominators_.getNode(block);
       is_new && node != nullptr && conditions.size() < max_conditions;
       node = node->getIDom()) {
    llvm::BasicBlock* from = node->getBlock()->getSinglePredecessor();
    auto* branch = from != nullptr
                       ? llvm::dyn_cast<llvm::BranchInst>(from->getTerminator())
                       : nullptr;
    if (branch == nullptr || !branch->isConditional()) {
      continue;
    }
    if (auto condition =
            forms_.meaning_of(branch->getCondition(),
                              branch->getSuccessor(0) == node->getBlock())) {
      conditions.push_back(std::move(*condition));
    }
  }
  return conditions;
}

}  // namespace metalloid::compiler
