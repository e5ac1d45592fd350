#include "compiler/passes/lockstep/shared_accesses.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

#include "compiler/passes/kernel.h"

namespace metalloid::compiler {
namespace {

class SharedAccessFinder {
 public:
  SharedAccessFinder(llvm::Function& kernel, const msl::Entry& entry,
                     PrivateFields& fields)
      : fields_(fields) {
    const llvm::Argument* argument = kernel.arg_begin();
    for (const msl::EntryParameter& parameter : entry.parameters) {
      if (is_host_sized_memory(parameter)) {
        shared_.insert(argument);
      }
      argument += parameter.built_in ? 0 : 1;
    }
    for (const llvm::GlobalVariable& global : kernel.getParent()->globals()) {
      if (global.getAddressSpace() == threadgroup_space) {
        shared_.insert(&global);
      }
    }
    has_escaped_ = may_escape();
  }

  void visit(llvm::Instruction& instruction) {
    const auto size_of = [&](const llvm::Value* value) {
      return instruction.getDataLayout().getTypeStoreSize(value->getType());
    };
    if (auto* load = llvm::dyn_cast<llvm::LoadInst>(&instruction)) {
      add(instruction, load->getPointerOperand(), size_of(load), false);
    } else if (auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) {
      add(instruction, store->getPointerOperand(),
          size_of(store->getValueOperand()), true);
    } else if (llvm::isa<llvm::AtomicRMWInst, llvm::AtomicCmpXchgInst>(
                   instruction)) {
      add(instruction, instruction.getOperand(0),
          size_of(instruction.getOperand(1)), true);
    } else if (auto* block = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) {
      const auto length = block->getLengthInBytes();
      const uint64_t bytes = length ? length->getZExtValue() : 0;
      if (auto* copy = llvm::dyn_cast<llvm::MemTransferInst>(block)) {
        add(instruction, copy->getRawSource(), bytes, false);
      }
      add(instruction, block->getRawDest(), bytes, true);
    } else if (auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
               call != nullptr &&
               (call->isIndirectCall() ||
                !call->getCalledFunction()->isDeclaration())) {
      for (llvm::Value* argument : call->args()) {
        if (argument->getType()->isPointerTy()) {
          add(instruction, argument, 0, true);
        }
      }
    }
  }

  std::vector<SharedAccess> accesses;

 private:
  /// Whether an address in threadgroup memory becomes anything but a pointer
  /// that can be followed back.
  bool may_escape() const {
    llvm::SetVector<const llvm::Value*> addresses(llvm::from_range, shared_);
    for (size_t next = 0; next < addresses.size(); ++next) {
      for (const llvm::Use& use : addresses[next]->uses()) {
        const llvm::User* user = use.getUser();
        if (llvm::isa<llvm::GEPOperator, llvm::AddrSpaceCastOperator,
                      llvm::PHINode, llvm::SelectInst>(user)) {
          addresses.insert(user);
        } else if (llvm::isa<llvm::StoreInst>(user)
                       ? use.getOperandNo() == 0
                       : !llvm::isa<llvm::LoadInst, llvm::AtomicRMWInst,
                                    llvm::AtomicCmpXchgInst, llvm::CmpInst,
                                    llvm::CallInst>(user)) {
          return true;
        }
      }
    }
    return false;
  }

  void add(llvm::Instruction& instruction, llvm::Value* address,
           uint64_t size_bytes, bool is_write) {
    SharedAccess access = {&instruction, address, size_bytes, is_write};
    llvm::SmallSetVector<llvm::Value*, 8> origins;
    origins.insert(address);
    for (size_t next = 0; next < origins.size(); ++next) {
      llvm::Value* origin = llvm::getUnderlyingObject(origins[next], 0);
      auto* load = llvm::dyn_cast<llvm::LoadInst>(origin);
      const auto sources =
          load != nullptr ? fields_.sources_of(*load) : PrivateFields::Stores();
      for (llvm::StoreInst* store : sources) {
        origins.insert(store->getValueOperand());
      }
      if (auto* phi = llvm::dyn_cast<llvm::PHINode>(origin)) {
        origins.insert_range(phi->incoming_values());
      } else if (auto* choice = llvm::dyn_cast<llvm::SelectInst>(origin)) {
        origins.insert_range(llvm::drop_begin(choice->operands()));
      } else if (shared_.contains(origin)) {
        if (!llvm::is_contained(access.objects, origin)) {
          access.objects.push_back(origin);
        }
      } else if (sources.empty() &&
                 !llvm::isa<llvm::Argument, llvm::AllocaInst, llvm::GlobalValue,
                            llvm::ConstantData>(origin) &&
                 (has_escaped_ || llvm::isa<llvm::CallInst>(origin))) {
        access.objects.clear();
        accesses.push_back(access);
        return;
      }
    }
    if (!access.objects.empty()) {
      accesses.push_back(access);
    }
  }

  PrivateFields& fields_;
  llvm::SmallSetVector<const llvm::Value*, 8> shared_;
  bool has_escaped_ = false;
};

}  // namespace

bool SharedAccess::may_share_object(const SharedAccess& other) const {
  return objects.empty() || other.objects.empty() ||
         llvm::any_of(objects, [&](const llvm::Value* object) {
           return llvm::is_contained(other.objects, object);
         });
}

std::vector<SharedAccess> find_shared_accesses(llvm::Function& kernel,
                                               const msl::Entry& entry,
                                               PrivateFields& fields) {
  SharedAccessFinder finder(kernel, entry, fields);
  for (llvm::Instruction& instruction : llvm::instructions(kernel)) {
    finder.visit(instruction);
  }
  return std::move(finder.accesses);
}

}  // namespace metalloid::compiler
