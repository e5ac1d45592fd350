#include "compiler/passes/guards/sites.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>

#include "compiler/passes/guards/bounds.h"
#include "compiler/passes/guards/guards.h"
#include "prelude/entry/faults.h"

namespace metalloid::compiler {
namespace {

constexpr llvm::StringLiteral file_list = "msl.files";
constexpr llvm::StringLiteral variable_number = "msl.number";

const llvm::DILocation* nearest_line(const llvm::Instruction& instruction) {
  // An access that LLVM has moved may have lost its line to its address.
  for (const llvm::Value* each :
       {static_cast<const llvm::Value*>(&instruction),
        llvm::getLoadStorePointerOperand(&instruction),
        static_cast<const llvm::Value*>(instruction.getPrevNode())}) {
    const auto* near = llvm::dyn_cast_or_null<llvm::Instruction>(each);
    for (const llvm::DILocation* place =
             near != nullptr ? near->getDebugLoc().get() : nullptr;
         place != nullptr; place = place->getInlinedAt()) {
      if (place->getLine() != 0) {
        return place;
      }
    }
  }
  return nullptr;
}

llvm::StringRef text_of(const llvm::MDNode& node) {
  return llvm::cast<llvm::MDString>(node.getOperand(0))->getString();
}

uint64_t number_of_file(llvm::Module& module, llvm::StringRef file) {
  llvm::NamedMDNode& files = *module.getOrInsertNamedMetadata(file_list);
  for (const auto [number, known] : llvm::enumerate(files.operands())) {
    if (text_of(*known) == file) {
      return number;
    }
  }
  files.addOperand(llvm::MDNode::get(
      module.getContext(), llvm::MDString::get(module.getContext(), file)));
  return files.getNumOperands() - 1;
}

uint64_t place_at(llvm::Instruction& instruction, bool is_write,
                  uint64_t bytes) {
  const llvm::DILocation* place = nearest_line(instruction);
  return place == nullptr
             ? __rt::GuardSite::placing(is_write, bytes, 0, 0)
             : __rt::GuardSite::placing(is_write, bytes,
                                        number_of_file(*instruction.getModule(),
                                                       place->getFilename()),
                                        place->getLine());
}

std::string name_in_source(const llvm::GlobalVariable& variable) {
  if (const llvm::MDNode* described = variable.getMetadata(variable_metadata)) {
    return text_of(*described).str();
  }
  // Clang keeps the values of a local array as "__const.function.name".
  const std::string name = llvm::demangle(variable.getName());
  return name.substr(name.find_last_of(".:") + 1);
}

}  // namespace

void drop_library_lines(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.hasFnAttribute(library_attribute)) {
      llvm::stripDebugInfo(function);
    }
  }
}

void list_site_names(Kernel& kernel) {
  llvm::Module& module = *kernel.module;
  llvm::SmallPtrSet<const llvm::DIFile*, 8> seen;
  for (const llvm::Function& function : module) {
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      for (const llvm::DILocation* place = instruction.getDebugLoc();
           place != nullptr; place = place->getInlinedAt()) {
        if (seen.insert(place->getFile()).second) {
          number_of_file(module, place->getFilename());
        }
      }
    }
  }
  for (const llvm::MDNode* file :
       module.getOrInsertNamedMetadata(file_list)->operands()) {
    kernel.entry.files.push_back(text_of(*file).str());
  }
  llvm::IRBuilder<> builder(module.getContext());
  for (llvm::GlobalVariable& variable : module.globals()) {
    variable.setMetadata(
        variable_number,
        llvm::MDNode::get(module.getContext(),
                          llvm::ConstantAsMetadata::get(builder.getInt64(
                              kernel.entry.variables.size()))));
    kernel.entry.variables.push_back(name_in_source(variable));
  }
}

msl::SourceLine line_of(const llvm::Instruction& instruction) {
  const llvm::DILocation* place = nearest_line(instruction);
  return place == nullptr
             ? msl::SourceLine{}
             : msl::SourceLine{place->getFilename().str(), place->getLine()};
}

uint64_t place_of(const MemoryAccess& access) {
  return place_at(access.instruction(), access.is_write,
                  access.matrix_pitch() != nullptr
                      ? access.matrix_element_bytes()
                      : access.fixed_bytes().value_or(0));
}

uint64_t site_of_call(llvm::CallInst& call, __rt::GuardSite::Object object) {
  return place_at(call, true, 0) | __rt::GuardSite::naming(object);
}

uint64_t site_of_recursion(llvm::Function& function) {
  llvm::Instruction* place = &function.back().back();
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    const auto* call = llvm::dyn_cast<llvm::CallInst>(&instruction);
    if (call != nullptr && takes_scope(*call)) {
      place = &instruction;
      break;
    }
  }
  return place_at(*place, true, 0) |
         __rt::GuardSite::naming(__rt::GuardSite::Object::stack);
}

uint64_t name_of_object(const llvm::Value& object) {
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&object);
  const llvm::MDNode* number =
      variable != nullptr ? variable->getMetadata(variable_number) : nullptr;
  if (number == nullptr) {
    return __rt::GuardSite::naming(__rt::GuardSite::Object::private_memory);
  }
  return __rt::GuardSite::naming(
      __rt::GuardSite::Object::variable,
      llvm::mdconst::extract<llvm::ConstantInt>(number->getOperand(0))
          ->getZExtValue());
}

void report_fault(llvm::IRBuilder<>& builder, llvm::Value* site,
                  llvm::Value* offset, llvm::Value* size) {
  llvm::Type* number = builder.getInt64Ty();
  llvm::FunctionCallee report =
      builder.GetInsertBlock()->getModule()->getOrInsertFunction(
          operation::fault, builder.getVoidTy(), number, number, number);
  auto& declaration = *llvm::cast<llvm::Function>(report.getCallee());
  declaration.setOnlyAccessesInaccessibleMemory();
  declaration.setDoesNotThrow();
  declaration.setWillReturn();
  declaration.addFnAttr(llvm::Attribute::Cold);
  builder.CreateCall(report, {site, offset, size});
}

}  // namespace metalloid::compiler
