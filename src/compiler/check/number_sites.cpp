// Gives each site its number in a table of lines and their callers, and drops
// the debug information.
//
//   %site = call i32 @__check_site(), !dbg {line: 3, inlinedAt: {line: 9}}
//   call void @__check_note(i32 %site)
//   =>
//   @__check_frames = {rows: [{}, {"k.metal", 9, 0}, {"k.metal", 3, 1}]}
//   call void @__check_note(i32 2)

#include <llvm/ADT/StringMap.h>
#include <llvm/IR/DebugInfo.h>

#include "compiler/check/hooks.h"
#include "compiler/check/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::check {
namespace {

class Frames {
 public:
  explicit Frames(llvm::Module& module)
      : module_(module), builder_(module.getContext()) {
    add("", 0, 0);
  }

  __rt::Site site_of(const llvm::DILocation* place) {
    if (place == nullptr) {
      return 0;
    }
    if (const auto known = sites_.find(place); known != sites_.end()) {
      return known->second;
    }
    const __rt::Site caller = site_of(place->getInlinedAt());
    return sites_[place] =
               place->getLine() == 0
                   ? caller
                   : add(place->getFilename(), place->getLine(), caller);
  }

  /// Another number for the same place.
  __rt::Site twin_of(__rt::Site site) {
    rows_.push_back(rows_[site]);
    return static_cast<__rt::Site>(rows_.size() - 1);
  }

  llvm::ArrayRef<llvm::Constant*> rows() const { return rows_; }

 private:
  __rt::Site add(llvm::StringRef file, uint32_t line, __rt::Site caller) {
    llvm::Constant*& name = files_[file];
    name = name != nullptr ? name : string_constant(module_, file);
    rows_.push_back(llvm::ConstantStruct::getAnon(
        {name, builder_.getInt32(line), builder_.getInt32(caller)}));
    return static_cast<__rt::Site>(rows_.size() - 1);
  }

  llvm::Module& module_;
  llvm::IRBuilder<> builder_;
  llvm::DenseMap<const llvm::DILocation*, __rt::Site> sites_;
  llvm::StringMap<llvm::Constant*> files_;
  std::vector<llvm::Constant*> rows_;
};

const NamedPass number_sites_pass("number-sites", number_sites);

}  // namespace

void number_sites(llvm::Module& module) {
  Frames frames(module);
  const llvm::Function* placeholder = module.getFunction("__check_site");
  for (llvm::Instruction* instruction : instructions_of(module)) {
    auto* call = llvm::dyn_cast<llvm::CallInst>(instruction);
    if (call != nullptr && call->getCalledOperand() == placeholder) {
      __rt::Site site = frames.site_of(call->getDebugLoc());
      // The host knows an atomic by its site, and a macro may hold several.
      if (call->hasOneUse() &&
          is_call_of(*call->user_back(), "__check_atomic")) {
        site = frames.twin_of(site);
      }
      call->replaceAllUsesWith(llvm::ConstantInt::get(call->getType(), site));
      call->eraseFromParent();
    }
  }
  define_table(module, __rt::frames_symbol, frames.rows());
  llvm::StripDebugInfo(module);
}

}  // namespace metalloid::compiler::check
