// Andersen's analysis, insensitive to flow and context. It tells a variable's
// fields apart, since a struct that holds an input's and an output's address
// stays in memory if it also holds an array.
#include "compiler/passes/analysis/parameter_reach.h"

#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/CFG.h>
#include <llvm/IR/GetElementPtrTypeIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include "compiler/passes/analysis/pointees.h"

namespace metalloid::compiler {
namespace {

using points_to::any_size;
using points_to::anywhere;
using points_to::Cell;
using points_to::Offsets;
using points_to::Pointee;
using points_to::Pointees;
using points_to::Span;

bool has_pointer(const llvm::Type* type) {
  return type->isPointerTy() || llvm::any_of(type->subtypes(), has_pointer);
}

bool only_reads(const llvm::CallBase& call, unsigned operand) {
  const llvm::StringRef name = call.getCalledOperand()->getName();
  return call.onlyReadsMemory() || call.onlyReadsMemory(operand) ||
         name.starts_with("__msl_matrix_load") || name.ends_with("printf");
}

class PointsTo {
 public:
  PointsTo(const llvm::Function& kernel, llvm::ArrayRef<bool> is_buffer)
      : kernel_(kernel),
        layout_(kernel.getDataLayout()),
        is_buffer_(is_buffer),
        reach_(is_buffer.size()) {
    for (const llvm::Argument& argument : kernel.args()) {
      values_[&argument].add({&argument, anywhere});
    }
    for (const llvm::Function& function : *kernel.getParent()) {
      if (!function.isDeclaration()) {
        collect(function);
      }
    }
  }

  std::vector<ParameterReach> solve() {
    // Offsets are told from addresses by whether they are added to a direct
    // one, so those have to be known first.
    settle();
    if (follows_numbers_) {
      follows_buffers_ = true;
      settle();
    }
    note_accesses();
    note_unknown_writes();
    return reach_;
  }

 private:
  void collect(const llvm::Function& function) {
    for (const llvm::BasicBlock* block :
         llvm::ReversePostOrderTraversal(&function)) {
      for (const llvm::Instruction& each : *block) {
        instructions_.push_back(&each);
        const auto* step = llvm::dyn_cast<llvm::GetElementPtrInst>(&each);
        follows_numbers_ |=
            llvm::isa<llvm::IntToPtrInst>(each) ||
            (step != nullptr && is_from_null(*step)) ||
            (llvm::isa<llvm::LoadInst>(each) && has_pointer(each.getType()));
      }
    }
  }

  static bool is_from_null(const llvm::GetElementPtrInst& step) {
    return llvm::isa<llvm::ConstantPointerNull>(step.getPointerOperand());
  }

  void settle() {
    do {
      has_grown_ = false;
      for (const llvm::Instruction* each : instructions_) {
        if (follows_numbers_ || has_pointer(each->getType()) ||
            llvm::isa<llvm::CallBase, llvm::ReturnInst>(each)) {
          visit(*each);
        }
      }
    } while (has_grown_);
  }

  Pointees of(const llvm::Value* value) const {
    Pointees found = values_.lookup(value);
    if (llvm::isa<llvm::Constant>(value) && value->getType()->isPointerTy()) {
      const llvm::Value* base = llvm::getUnderlyingObject(value);
      if (llvm::isa<llvm::GlobalValue>(base)) {
        found.add({base, base == value ? Offsets() : anywhere});
      }
    }
    return found;
  }

  void flow(const llvm::Value& to, const Pointees& from, Offsets shift = {}) {
    if (!from.empty()) {
      has_grown_ |= values_[&to].add(from, shift);
    }
  }

  void flow(const llvm::Value& to, const Pointee& from) {
    has_grown_ |= values_[&to].add(from);
  }

  /// Null for a variable.
  const llvm::Argument* buffer_of(const Pointee& pointee) const {
    const auto* argument = llvm::dyn_cast<llvm::Argument>(pointee.object);
    return argument != nullptr && argument->getParent() == &kernel_ &&
                   is_buffer_[argument->getArgNo()]
               ? argument
               : nullptr;
  }

  Span span_of(llvm::Type* type) const {
    return {{},
            static_cast<int64_t>(layout_.getTypeStoreSize(type)),
            type->isPtrOrPtrVectorTy()   ? Span::Holds::pointers
            : type->isIntOrIntVectorTy() ? Span::Holds::integers
            : type->isFPOrFPVectorTy()   ? Span::Holds::floats
                                         : Span::Holds::anything};
  }

  /// What the span holds at an address, with offsets from that address.
  std::vector<Cell> read(const llvm::Value* address, const Span& span) const {
    std::vector<Cell> found;
    for (const Pointee& pointee : of(address)) {
      if (const llvm::Argument* buffer = buffer_of(pointee)) {
        found.push_back({span, in_buffers_});
        if (follows_buffers_) {
          found.back().content.add({buffer, anywhere, true});
        }
      } else if (const auto cells = cells_.find(pointee.object);
                 cells != cells_.end()) {
        const Span there = {pointee.offsets, span.size_bytes, span.holds};
        for (const Cell& cell : cells->second) {
          const bool is_unlike = cell.span.is_unlike(there);
          if (!cell.span.overlaps(there) ||
              (is_unlike && llvm::is_contained({cell.span.holds, span.holds},
                                               Span::Holds::floats))) {
            continue;
          }
          found.push_back(cell);
          found.back().span.offsets = cell.span.offsets + -pointee.offsets;
          // A pointer may be copied as integers, but a buffer's integers do not
          // become addresses by lying beside one.
          if (is_unlike) {
            llvm::erase_if(found.back().content,
                           std::mem_fn(&Pointee::is_indirect));
          }
        }
      }
    }
    return found;
  }

  void write(const llvm::Value* address, const Cell& cell) {
    if (cell.content.empty()) {
      return;
    }
    for (const Pointee& pointee : of(address)) {
      if (buffer_of(pointee) != nullptr) {
        has_grown_ |= in_buffers_.add(cell.content, anywhere);
        continue;
      }
      Span span = cell.span;
      span.offsets = span.offsets + pointee.offsets;
      std::vector<Cell>& cells = cells_[pointee.object];
      const auto own = std::ranges::find(cells, span, &Cell::span);
      has_grown_ |=
          (own != cells.end() ? *own : cells.emplace_back(Cell{span, {}}))
              .content.add(cell.content);
    }
  }

  void load(const llvm::Instruction& result, const llvm::Value* address,
            llvm::Type* type) {
    for (const Cell& cell : read(address, span_of(type))) {
      flow(result, cell.content);
    }
  }

  void store(const llvm::Value* address, const llvm::Value* value) {
    write(address, {span_of(value->getType()), of(value)});
  }

  void copy(const llvm::Value* to, const llvm::Value* from, uint64_t bytes) {
    // Copies in a loop could otherwise shift a field by a byte a round.
    constexpr uint64_t most_exact_bytes = 4096;
    const Span span = {
        {},
        static_cast<int64_t>(std::min<uint64_t>(bytes, any_size)),
        Span::Holds::anything};
    for (Cell& cell : read(from, span)) {
      if (bytes > most_exact_bytes) {
        cell.span.offsets = anywhere;
      }
      write(to, cell);
    }
  }

  void visit(const llvm::Instruction& each) {
    if (llvm::isa<llvm::AllocaInst>(each)) {
      flow(each, {&each, {}});
    } else if (llvm::isa<llvm::LoadInst>(each)) {
      load(each, each.getOperand(0), each.getType());
    } else if (llvm::isa<llvm::StoreInst>(each)) {
      store(each.getOperand(1), each.getOperand(0));
    } else if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(each)) {
      const llvm::Value* value = each.getOperand(each.getNumOperands() - 1);
      load(each, each.getOperand(0), value->getType());
      store(each.getOperand(0), value);
    } else if (const auto* step =
                   llvm::dyn_cast<llvm::GetElementPtrInst>(&each);
               step != nullptr && !is_from_null(*step)) {
      flow(each, of(step->getPointerOperand()), offsets_of(*step));
    } else if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&each)) {
      visit_call(*call);
    } else if (llvm::isa<llvm::BinaryOperator>(each)) {
      visit_arithmetic(each);
    } else if (!llvm::isa<llvm::CmpInst>(each)) {
      // What a function returns is kept under the function itself.
      const llvm::Value* result = &each;
      if (llvm::isa<llvm::ReturnInst>(each)) {
        result = each.getFunction();
      }
      for (const llvm::Value* operand : each.operands()) {
        flow(*result, of(operand), step != nullptr ? anywhere : Offsets());
      }
    }
  }

  Offsets offsets_of(const llvm::GetElementPtrInst& step) const {
    Offsets offsets;
    // The first index steps a pointer, and each later one stays in its array.
    const llvm::Type* outer = nullptr;
    for (auto at = llvm::gep_type_begin(step); at != llvm::gep_type_end(step);
         outer = at.getIndexedType(), ++at) {
      const auto* index = llvm::dyn_cast<llvm::ConstantInt>(at.getOperand());
      if (llvm::StructType* record = at.getStructTypeOrNull()) {
        const uint64_t field =
            layout_.getStructLayout(record)->getElementOffset(
                index->getZExtValue());
        offsets = offsets + Offsets{static_cast<int64_t>(field)};
        continue;
      }
      const auto size =
          static_cast<int64_t>(at.getSequentialElementStride(layout_));
      const uint64_t count = outer != nullptr && outer->isArrayTy()
                                 ? outer->getArrayNumElements()
                                 : 0;
      if (index != nullptr && index->getValue().isSignedIntN(24)) {
        offsets = offsets + Offsets{index->getSExtValue() * size};
      } else if (count != 0) {
        offsets = offsets +
                  Offsets{0, size, 0, size * static_cast<int64_t>(count - 1)};
      } else {
        offsets = offsets + Offsets{0, size};
      }
    }
    return offsets;
  }

  void visit_arithmetic(const llvm::Instruction& operation) {
    const Pointees left = of(operation.getOperand(0));
    const Pointees right = of(operation.getOperand(1));
    // The distance between two addresses in one array leads nowhere.
    if (operation.getOpcode() == llvm::Instruction::Sub && left.size() == 1 &&
        right.size() == 1 && left[0].object == right[0].object &&
        llvm::all_of(operation.operands(), llvm::IsaPred<llvm::PtrToIntInst>)) {
      return;
    }
    // A buffer's number that is added to an address is an offset.
    if (left.has_direct() || !right.has_direct()) {
      flow(operation, left, anywhere);
    }
    if (right.has_direct() || !left.has_direct()) {
      flow(operation, right, anywhere);
    }
  }

  void visit_call(const llvm::CallBase& call) {
    const llvm::Function* callee = call.getCalledFunction();
    if (const auto* move = llvm::dyn_cast<llvm::MemTransferInst>(&call)) {
      const auto* bytes = llvm::dyn_cast<llvm::ConstantInt>(move->getLength());
      copy(move->getRawDest(), move->getRawSource(),
           bytes != nullptr ? bytes->getZExtValue() : any_size);
    } else if (callee == nullptr) {
      for (const llvm::Function& function : *kernel_.getParent()) {
        if (!function.isDeclaration() && function.hasAddressTaken() &&
            function.arg_size() == call.arg_size()) {
          enter(call, function);
        }
      }
    } else if (!callee->isDeclaration()) {
      enter(call, *callee);
    } else if (has_pointer(call.getType()) ||
               llvm::none_of(call.args(), is_pointer)) {
      // A shuffle or a minimum may hand on an address.
      for (const llvm::Value* argument : call.args()) {
        flow(call, of(argument), anywhere);
      }
    }
  }

  static bool is_pointer(const llvm::Value* value) {
    return value->getType()->isPointerTy();
  }

  void enter(const llvm::CallBase& call, const llvm::Function& callee) {
    for (const auto [formal, actual] : llvm::zip(callee.args(), call.args())) {
      if (llvm::Type* type = formal.getParamByValType()) {
        flow(formal, {&formal, {}});
        copy(&formal, actual, layout_.getTypeStoreSize(type));
      } else {
        flow(formal, of(actual));
      }
    }
    flow(call, values_.lookup(&callee));
  }

  void note_accesses() {
    for (const llvm::Instruction* each : instructions_) {
      const auto* call = llvm::dyn_cast<llvm::CallBase>(each);
      if (llvm::isa<llvm::LoadInst>(each)) {
        note(each->getOperand(0), false);
      } else if (llvm::isa<llvm::StoreInst>(each)) {
        note(each->getOperand(1), true);
      } else if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(
                     each)) {
        note(each->getOperand(0), true);
      } else if (call != nullptr && call->getCalledFunction() != nullptr &&
                 call->getCalledFunction()->isDeclaration()) {
        for (const llvm::Use& argument : call->args()) {
          if (is_pointer(argument)) {
            note(argument, !only_reads(*call, argument.getOperandNo()));
          }
        }
      }
    }
  }

  void note(const llvm::Value* address, bool is_write) {
    const Pointees pointees = of(address);
    for (const Pointee& pointee : pointees) {
      const auto* argument = llvm::dyn_cast<llvm::Argument>(pointee.object);
      if (argument == nullptr || argument->getParent() != &kernel_) {
        continue;
      }
      ParameterReach& reach = reach_[argument->getArgNo()];
      reach.supplies_addresses |= pointee.is_indirect;
      reach.is_written |= is_write && !pointee.is_indirect;
      if (is_write && pointee.is_indirect) {
        for (ParameterReach& any : reach_) {
          any.may_be_written_by_address = true;
        }
      }
    }
    if (is_write && !llvm::isa<llvm::Constant>(address)) {
      writes_any_number_ |= !pointees.has_direct();
      writes_any_stored_ |= pointees.empty();
    }
  }

  /// An address of no known origin, such as one that is rebuilt bit by bit, may
  /// be any that became a number or went to memory.
  void note_unknown_writes() {
    for (const llvm::Instruction* each : instructions_) {
      if (((writes_any_number_ && llvm::isa<llvm::PtrToIntInst>(each)) ||
           (writes_any_stored_ && llvm::isa<llvm::StoreInst>(each))) &&
          is_pointer(each->getOperand(0))) {
        note(each->getOperand(0), true);
      }
    }
  }

  const llvm::Function& kernel_;
  const llvm::DataLayout& layout_;
  llvm::ArrayRef<bool> is_buffer_;
  std::vector<ParameterReach> reach_;
  std::vector<const llvm::Instruction*> instructions_;
  llvm::DenseMap<const llvm::Value*, Pointees> values_;
  llvm::DenseMap<const llvm::Value*, std::vector<Cell>> cells_;

  /// The addresses that the kernel stores in buffers, which may all overlap.
  Pointees in_buffers_;

  /// Most kernels make no pointer from a number or from memory.
  bool follows_numbers_ = false;
  bool follows_buffers_ = false;
  bool writes_any_number_ = false;
  bool writes_any_stored_ = false;
  bool has_grown_ = false;
};

}  // namespace

std::vector<ParameterReach> find_parameter_reach(
    const llvm::Function& kernel, llvm::ArrayRef<bool> is_buffer) {
  return PointsTo(kernel, is_buffer).solve();
}

}  // namespace metalloid::compiler
