// Orders a block so that it needs few registers. The vectoriser does each step
// for all parts of a vector, which takes four times the registers of doing all
// steps for one part and then the next. Loads also wait until they are needed.
//
//   %a0 = load;  %a1 = load;  %b0 = fmul %a0;  %b1 = fmul %a1;  store %b0; ...
//   =>
//   %a0 = load;  %b0 = fmul %a0;  store %b0;  %a1 = load;  %b1 = fmul %a1; ...
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/cpu/passes.h"
#include "compiler/cpu/vector/marks.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cpu {
namespace {

using llvm::Instruction;

/// A stretch of a block between two calls.
class Stretch {
 public:
  explicit Stretch(llvm::LLVMContext& context)
      : part_kind_(context.getMDKindID(part_mark)),
        object_kind_(context.getMDKindID(object_mark)) {}

  void add(Instruction& instruction) {
    Node node = {.instruction = &instruction,
                 .part = mark_of(instruction, part_kind_),
                 .needs = {}};
    for (const llvm::Value* operand : instruction.operand_values()) {
      if (const auto found = numbers_.find(operand); found != numbers_.end()) {
        const Node& source = nodes_[found->second];
        node.needs.push_back(found->second);
        const bool crosses = source.part && source.part != node.part;
        node.phase = std::max(node.phase, source.phase + (crosses ? 1 : 0));
      }
    }
    if (instruction.mayReadOrWriteMemory()) {
      order_memory(node);
    }
    numbers_[&instruction] = nodes_.size();
    nodes_.push_back(std::move(node));
  }

  void place_before(Instruction& end) {
    std::vector<unsigned> order;
    for (unsigned number = 0; number < nodes_.size(); ++number) {
      if (!can_wait(*nodes_[number].instruction, nodes_[number].part)) {
        order.push_back(number);
      }
    }
    llvm::stable_sort(order, [&](unsigned a, unsigned b) {
      return std::tie(nodes_[a].phase, nodes_[a].part) <
             std::tie(nodes_[b].phase, nodes_[b].part);
    });
    llvm::append_range(order, llvm::seq<unsigned>(nodes_.size()));
    for (const unsigned number : order) {
      place(number, end);
    }
    nodes_.clear();
    numbers_.clear();
    objects_.clear();
  }

 private:
  struct Node {
    Instruction* instruction;
    std::optional<unsigned> part;
    llvm::SmallVector<unsigned, 3> needs;

    /// How often values cross from one part to another on the way to it.
    unsigned phase = 0;
    bool is_placed = false;
  };

  struct Object {
    std::optional<unsigned> last_write;
    std::vector<unsigned> reads;
  };

  bool can_wait(const Instruction& instruction,
                std::optional<unsigned> part) const {
    if (instruction.mayWriteToMemory() || !part) {
      return !instruction.mayWriteToMemory();
    }
    return llvm::isa<llvm::LoadInst, llvm::ShuffleVectorInst, llvm::CastInst,
                     llvm::InsertElementInst, llvm::ExtractElementInst,
                     llvm::GetElementPtrInst>(instruction) &&
           llvm::all_of(instruction.users(), [&](const llvm::User* user) {
             return numbers_.contains(user);
           });
  }

  /// Null for one that may be any other.
  const void* object_of(const Instruction& access) const {
    const llvm::Value* address = llvm::getLoadStorePointerOperand(&access);
    if (address == nullptr) {
      return nullptr;
    }
    if (const llvm::MDNode* mark = access.getMetadata(object_kind_)) {
      return mark;
    }
    const llvm::Value* object = llvm::getUnderlyingObject(address);
    const auto* local = llvm::dyn_cast<llvm::AllocaInst>(object);
    return local != nullptr && local->hasMetadata(object_kind_) ? local
                                                                : nullptr;
  }

  void order_memory(Node& node) {
    const void* own = object_of(*node.instruction);
    const bool writes = node.instruction->mayWriteToMemory();
    for (const auto& [object, accesses] : objects_) {
      if (own != nullptr && object != nullptr && own != object) {
        continue;
      }
      if (accesses.last_write) {
        node.needs.push_back(*accesses.last_write);
        node.phase = std::max(node.phase, nodes_[*accesses.last_write].phase);
      }
      if (writes) {
        llvm::append_range(node.needs, accesses.reads);
      }
    }
    Object& accesses = objects_[own];
    if (writes) {
      accesses = {nodes_.size(), {}};
    } else {
      accesses.reads.push_back(nodes_.size());
    }
  }

  void place(unsigned number, Instruction& end) {
    Node& node = nodes_[number];
    if (std::exchange(node.is_placed, true)) {
      return;
    }
    for (const unsigned needed : node.needs) {
      place(needed, end);
    }
    node.instruction->moveBefore(end.getIterator());
  }

  unsigned part_kind_;
  unsigned object_kind_;
  std::vector<Node> nodes_;
  llvm::DenseMap<const llvm::Value*, unsigned> numbers_;
  llvm::MapVector<const void*, Object> objects_;
};

bool ends_stretch(const Instruction& instruction) {
  if (llvm::isa<llvm::LoadInst, llvm::StoreInst>(instruction)) {
    return instruction.isAtomic() || instruction.isVolatile();
  }
  return instruction.isTerminator() ||
         llvm::isa<llvm::AllocaInst, llvm::PHINode>(instruction) ||
         (llvm::isa<llvm::CallInst>(instruction)
              ? !llvm::isa<llvm::IntrinsicInst>(instruction) ||
                    instruction.mayWriteToMemory()
              : instruction.mayReadOrWriteMemory());
}

const NamedPass order_pass("order-by-parts", order_by_parts);

}  // namespace

void order_by_parts(llvm::Module& module) {
  Stretch stretch(module.getContext());
  for (llvm::Function& function : module) {
    for (llvm::BasicBlock& block : function) {
      for (Instruction& instruction : block) {
        if (ends_stretch(instruction)) {
          stretch.place_before(instruction);
        } else {
          stretch.add(instruction);
        }
      }
    }
  }
}

}  // namespace metalloid::compiler::cpu
