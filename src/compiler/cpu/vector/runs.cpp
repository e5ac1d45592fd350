#include "compiler/cpu/vector/runs.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include <list>

#include "compiler/cpu/vector/calls.h"
#include "compiler/passes/kernel.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Instruction;
using llvm::Value;

constexpr int64_t max_run_bytes = 128;
constexpr int64_t max_gap_bytes = 12;
constexpr int64_t max_distance = int64_t{1} << 24;

// These keep the time to search in proportion to a block's length.
constexpr size_t max_open_groups = 32;
constexpr size_t max_passed_stores = 128;
constexpr int max_expansions = 48;

/// A sum of multiples of values, in wrapping arithmetic.
struct Sum {
  llvm::SmallVector<std::pair<Value*, uint64_t>, 4> terms;
  uint64_t constant = 0;

  void add(Value* value, uint64_t scale, int& expansions_left) {
    if (const auto* number = llvm::dyn_cast<llvm::ConstantInt>(value)) {
      constant += scale * number->getSExtValue();
      return;
    }
    auto* binary = llvm::dyn_cast<llvm::BinaryOperator>(value);
    const unsigned opcode =
        binary != nullptr && --expansions_left > 0 ? binary->getOpcode() : 0;
    const auto* factor =
        opcode != 0 ? llvm::dyn_cast<llvm::ConstantInt>(binary->getOperand(1))
                    : nullptr;
    if (opcode == Instruction::Add || opcode == Instruction::Sub) {
      add(binary->getOperand(0), scale, expansions_left);
      add(binary->getOperand(1), opcode == Instruction::Add ? scale : -scale,
          expansions_left);
    } else if (opcode == Instruction::Mul && factor != nullptr) {
      add(binary->getOperand(0), scale * factor->getSExtValue(),
          expansions_left);
    } else if (opcode == Instruction::Shl && factor != nullptr) {
      add(binary->getOperand(0), scale << (factor->getZExtValue() & 63),
          expansions_left);
    } else {
      terms.emplace_back(value, scale);
    }
  }

  bool has_terms_of(const Sum& other) const {
    return std::is_permutation(terms.begin(), terms.end(), other.terms.begin(),
                               other.terms.end());
  }
};

struct Address {
  struct Extension {
    Run::Index index;
    Sum sum;
  };

  Value* root = nullptr;
  Sum offset;
  llvm::SmallVector<Extension, 2> extensions;
  llvm::CallInst* guard = nullptr;

  /// From the guard's address.
  int64_t guarded_offset = 0;

  Address(Value* pointer, const llvm::DataLayout& layout) : root(pointer) {
    int expansions_left = max_expansions;
    for (;;) {
      auto* step = llvm::dyn_cast<llvm::GEPOperator>(root);
      llvm::APInt bytes(64, 0);
      if (step != nullptr && step->accumulateConstantOffset(layout, bytes)) {
        offset.constant += bytes.getZExtValue();
      } else if (step != nullptr && llvm::isa<Instruction>(step)) {
        offset.add(step->getOperand(1), 1, expansions_left);
      } else if (callee_of(root) == lane_operation::guard) {
        guard = llvm::cast<llvm::CallInst>(root);
        guarded_offset = static_cast<int64_t>(offset.constant);
      } else if (!llvm::isa<llvm::AddrSpaceCastOperator>(root)) {
        break;
      }
      root = llvm::cast<llvm::User>(root)->getOperand(0);
    }
    llvm::erase_if(offset.terms, [&](const std::pair<Value*, uint64_t>& term) {
      auto* cast = llvm::dyn_cast<llvm::CastInst>(term.first);
      if (!llvm::isa<llvm::ZExtInst, llvm::SExtInst>(term.first) ||
          bits_in(cast->getSrcTy()) > 32 || bits_in(cast->getSrcTy()) < 8) {
        return false;
      }
      extensions.push_back(
          {.index = {cast->getOperand(0), static_cast<int64_t>(term.second),
                     llvm::isa<llvm::SExtInst>(cast)},
           .sum = {}});
      extensions.back().sum.add(cast->getOperand(0), 1, expansions_left);
      return true;
    });
  }
};

struct Distance {
  int64_t bytes = 0;

  /// The one extension whose operands differ, if any, and by how much.
  int extension = -1;
  int64_t step = 0;
};

std::optional<Distance> distance_between(const Address& from,
                                         const Address& to) {
  if (from.root != to.root || !from.offset.has_terms_of(to.offset) ||
      from.extensions.size() != to.extensions.size()) {
    return std::nullopt;
  }
  Distance distance;
  uint64_t bytes = to.offset.constant - from.offset.constant;
  for (size_t number = 0; number < from.extensions.size(); ++number) {
    const auto& [index, sum] = from.extensions[number];
    const auto& [other_index, other_sum] = to.extensions[number];
    const unsigned bits = bits_in(index.value->getType());
    const int64_t step =
        llvm::SignExtend64(other_sum.constant - sum.constant, bits);
    if (index.scale != other_index.scale ||
        index.is_signed != other_index.is_signed ||
        index.value->getType() != other_index.value->getType() ||
        !sum.has_terms_of(other_sum) || std::abs(step) >> (bits - 4) != 0 ||
        (step != 0 && distance.step != 0)) {
      return std::nullopt;
    }
    if (step != 0) {
      distance.extension = static_cast<int>(number);
      distance.step = step;
      bytes += static_cast<uint64_t>(index.scale) * step;
    }
  }
  distance.bytes = static_cast<int64_t>(bytes);
  if (distance.bytes <= -max_distance || distance.bytes >= max_distance) {
    return std::nullopt;
  }
  return distance;
}

struct Access {
  Instruction* instruction;
  Address address;
  int64_t bytes;

  /// From the first of its group.
  Distance distance;

  bool is_plain() const {
    return !instruction->isAtomic() && !instruction->isVolatile();
  }

  bool has_bounds_of(const Access& other) const {
    const llvm::CallInst* own = address.guard;
    const llvm::CallInst* theirs = other.address.guard;
    return own == theirs || (own != nullptr && theirs != nullptr &&
                             own->getOperand(1) == theirs->getOperand(1) &&
                             own->getOperand(2) == theirs->getOperand(2) &&
                             llvm::isa<llvm::Constant>(own->getOperand(4)) &&
                             llvm::isa<llvm::Constant>(theirs->getOperand(4)));
  }
};

/// Accesses at known distances from each other. Loads may all be moved up to
/// the first, and stores down to the last.
struct Group {
  bool is_write;
  std::vector<Access> members;
  int extension = -1;

  /// The stores since its first load.
  std::vector<Access> passed;
};

bool cannot_wrap(const Run::Index& index, Run::Span steps,
                 const llvm::DataLayout& layout) {
  const llvm::KnownBits known = llvm::computeKnownBits(index.value, layout);
  const unsigned bits = known.getBitWidth();
  if (index.is_signed) {
    return known.getSignedMinValue().getSExtValue() + steps.low >=
               llvm::minIntN(bits) &&
           known.getSignedMaxValue().getSExtValue() + steps.high <=
               llvm::maxIntN(bits);
  }
  return known.getMinValue().uge(-steps.low) &&
         known.getMaxValue().getZExtValue() + steps.high <=
             llvm::maxUIntN(bits);
}

class RunFinder {
 public:
  RunFinder(const Shapes& shapes, const Arguments& arguments,
            const llvm::DataLayout& layout)
      : shapes_(shapes), arguments_(arguments), layout_(layout) {}

  llvm::DenseMap<const Instruction*, Run> find(llvm::BasicBlock& block) {
    const auto close_all = [&] { close_if([](const Group&) { return true; }); };
    for (Instruction& instruction : block) {
      if (!belongs_in_run(instruction, arguments_)) {
        if (instruction.mayReadOrWriteMemory()) {
          close_all();
        }
        continue;
      }
      const Access access = {
          &instruction,
          Address(llvm::getLoadStorePointerOperand(&instruction), layout_),
          static_cast<int64_t>(
              layout_.getTypeStoreSize(llvm::getLoadStoreType(&instruction))),
          {}};
      if (!access.is_plain()) {
        close_all();
      }
      add(access);
      if (!access.is_plain()) {
        close_all();
      }
    }
    close_all();
    return std::move(runs_);
  }

 private:
  const Shape& shape_of(const Access& access) const {
    return shapes_.of(llvm::getLoadStorePointerOperand(access.instruction));
  }

  bool may_overlap(const Access& a, const Access& b) const {
    const Value& first = *a.address.root;
    const Value& second = *b.address.root;
    if (&first == &second) {
      const auto distance = distance_between(a.address, b.address);
      return !distance ||
             (distance->bytes < a.bytes && -distance->bytes < b.bytes);
    }
    const std::optional<unsigned> one = arguments_.number_of(first);
    const std::optional<unsigned> other = arguments_.number_of(second);
    return !one || !other || one == other;
  }

  void add(Access access) {
    const bool is_write = llvm::isa<llvm::StoreInst>(access.instruction);
    const auto overlaps = [&](const std::vector<Access>& others) {
      return llvm::any_of(others, [&](const Access& other) {
        return may_overlap(other, access);
      });
    };
    close_if([&](const Group& group) {
      return group.passed.size() > max_passed_stores ||
             group.members.size() > max_passed_stores ||
             (group.is_write && overlaps(group.members));
    });
    Group* own = nullptr;
    for (Group& group : open_) {
      if (is_write && !group.is_write) {
        group.passed.push_back(access);
      }
      const Access& first = group.members.front();
      const auto distance = distance_between(first.address, access.address);
      if (group.is_write == is_write && distance &&
          first.has_bounds_of(access) && !overlaps(group.passed) &&
          shape_of(first).is_uniform() == shape_of(access).is_uniform() &&
          (distance->step == 0 || group.extension < 0 ||
           group.extension == distance->extension)) {
        own = &group;
        access.distance = *distance;
      }
    }
    if (own == nullptr) {
      own = &open_.emplace_back();
      own->is_write = is_write;
    }
    own->extension = std::max(own->extension, access.distance.extension);
    own->members.push_back(std::move(access));
    if (open_.size() > max_open_groups) {
      split(open_.front());
      open_.pop_front();
    }
  }

  void close_if(llvm::function_ref<bool(const Group&)> must_close) {
    open_.remove_if([&](Group& group) {
      const bool closes = must_close(group);
      if (closes) {
        split(group);
      }
      return closes;
    });
  }

  /// One lane's run should not reach into another's.
  int64_t room_in(const Group& group) const {
    const Shape& shape = shape_of(group.members.front());
    int64_t room = max_run_bytes;
    for (unsigned a = 0; a < shape.offsets.size() && shape.is_narrow(); ++a) {
      for (unsigned b = 0; b < a; ++b) {
        const int64_t gap = std::abs(shape.offsets[a] - shape.offsets[b]);
        if (gap != 0 && at_lane(shape.rows, a) == at_lane(shape.rows, b)) {
          room = std::min(room, gap);
        }
      }
    }
    return room;
  }

  void split(Group& group) {
    const int64_t room = room_in(group);
    llvm::stable_sort(group.members, [](const Access& a, const Access& b) {
      return a.distance.bytes < b.distance.bytes;
    });
    for (llvm::ArrayRef<Access> rest = group.members; !rest.empty();) {
      const int64_t low = rest.front().distance.bytes;
      int64_t high = low + rest.front().bytes;
      size_t count = 1;
      for (; count < rest.size(); ++count) {
        const int64_t start = rest[count].distance.bytes;
        const int64_t end = std::max(high, start + rest[count].bytes);
        if (start > high + (group.is_write ? 0 : max_gap_bytes) ||
            end - low > room) {
          break;
        }
        high = end;
      }
      add_run(group, rest.take_front(count));
      rest = rest.drop_front(count);
    }
  }

  void add_run(const Group& group, llvm::ArrayRef<Access> members) {
    const auto in_order = [](const Access& a, const Access& b) {
      return a.instruction->comesBefore(b.instruction);
    };
    const Access& anchor = *llvm::min_element(members, in_order);
    const Access& place =
        group.is_write ? *llvm::max_element(members, in_order) : anchor;
    Run& run = runs_[place.instruction];
    run.is_write = group.is_write;
    run.address = llvm::getLoadStorePointerOperand(anchor.instruction);
    run.root = anchor.address.root;
    run.object = arguments_.number_of(*run.root);
    const auto cover = [](Run::Span& span, int64_t low, int64_t high) {
      span = {std::min(span.low, low), std::max(span.high, high)};
    };
    for (const Access& member : members) {
      const int64_t offset = member.distance.bytes - anchor.distance.bytes;
      llvm::CallInst* guard = member.address.guard;
      const Run::Field field = {
          .access = member.instruction,
          .offset = offset,
          .bytes = member.bytes,
          .guard = guard,
          .guard_offset = offset - member.address.guarded_offset,
          .guard_bytes = guard != nullptr ? llvm::cast<llvm::ConstantInt>(
                                                guard->getOperand(3))
                                                ->getSExtValue()
                                          : member.bytes,
          .step = member.distance.step - anchor.distance.step};
      run.fields.push_back(field);
      cover(run.bytes, offset, offset + field.bytes);
      cover(run.guarded, field.guard_offset,
            field.guard_offset + field.guard_bytes);
      cover(run.steps, field.step, field.step);
    }
    choose_index(run, anchor.address, group.extension);
  }

  /// The extension that may wrap within the run, or else the one that varies.
  void choose_index(Run& run, const Address& address, int stepped) const {
    if (run.steps.size() == 0 ||
        cannot_wrap(address.extensions[stepped].index, run.steps, layout_)) {
      stepped = -1;
      run.steps = {};
      for (Run::Field& field : run.fields) {
        field.step = 0;
      }
    }
    llvm::SmallVector<int, 2> varying;
    for (const auto& [number, each] : llvm::enumerate(address.extensions)) {
      if (!shapes_.of(each.index.value).is_uniform()) {
        varying.push_back(static_cast<int>(number));
      }
    }
    const bool is_rest_uniform =
        varying.size() == 1 && shapes_.of(address.root).is_uniform() &&
        llvm::all_of(address.offset.terms, [&](const auto& term) {
          return shapes_.of(term.first).is_uniform();
        });
    if (stepped >= 0 || is_rest_uniform) {
      const int chosen = stepped >= 0 ? stepped : varying.front();
      run.index = address.extensions[chosen].index;
      run.index->is_all_that_varies =
          is_rest_uniform && chosen == varying.front();
    }
  }

  const Shapes& shapes_;
  const Arguments& arguments_;
  const llvm::DataLayout& layout_;
  std::list<Group> open_;
  llvm::DenseMap<const Instruction*, Run> runs_;
};

}  // namespace

const Value* root_of(const Value* pointer) {
  while (llvm::isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator>(pointer) ||
         callee_of(pointer) == lane_operation::guard) {
    pointer = llvm::cast<llvm::User>(pointer)->getOperand(0);
  }
  return pointer;
}

bool Arguments::is_in_threadgroup(const Value& root) const {
  if (const auto* argument = llvm::dyn_cast<llvm::Argument>(&root)) {
    return argument->getArgNo() < is_threadgroup.size() &&
           is_threadgroup[argument->getArgNo()];
  }
  return root.getType()->getPointerAddressSpace() == threadgroup_space;
}

std::optional<unsigned> Arguments::number_of(const Value& root) const {
  if (!llvm::isa<llvm::Argument, llvm::AllocaInst, llvm::GlobalVariable>(
          root)) {
    return std::nullopt;
  }
  return numbers
      .try_emplace(is_buffer(root) && !are_distinct ? nullptr : &root,
                   numbers.size())
      .first->second;
}

bool belongs_in_run(const Instruction& access, const Arguments& arguments) {
  const Value* pointer = llvm::getLoadStorePointerOperand(&access);
  if (pointer == nullptr || (!access.isAtomic() && !access.isVolatile())) {
    return pointer != nullptr;
  }
  const Value& root = *root_of(pointer);
  return llvm::isa<llvm::AllocaInst>(root) || arguments.is_in_threadgroup(root);
}

llvm::DenseMap<const Instruction*, Run> find_runs(llvm::BasicBlock& block,
                                                  const Shapes& shapes,
                                                  const Arguments& arguments) {
  return RunFinder(shapes, arguments, block.getDataLayout()).find(block);
}

}  // namespace metalloid::compiler::cpu
