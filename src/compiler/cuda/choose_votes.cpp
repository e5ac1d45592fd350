// Lanes agree on a bit by a ballot, which is quicker than `match`.
//
//   %choice = zext i1 %condition to i32
//   %alike = call i32 @__msl_agree(i32 %lanes, i32 %choice)
//
// becomes
//
//   %alike = call i32 @__msl_cuda_agree_on_bit(i32 %lanes, i32 %choice)
//
// Lanes may meet from calls at different places, and only instructions of one
// kind meet. So either all of a kernel's calls change, or none.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Support/KnownBits.h>

#include "compiler/cuda/passes.h"
#include "compiler/passes/toolbox.h"

namespace metalloid::compiler::cuda {
namespace {

const NamedPass choose_votes_pass("choose-votes", choose_votes);

}  // namespace

void choose_votes(llvm::Module& module) {
  const auto votes = calls_of(module, "__msl_agree");
  const auto is_on_bit = [&](const llvm::CallInst* vote) {
    return llvm::computeKnownBits(vote->getArgOperand(1),
                                  module.getDataLayout())
               .countMaxActiveBits() <= 1;
  };
  if (!votes.empty() && llvm::all_of(votes, is_on_bit)) {
    votes[0]->getCalledFunction()->setName("__msl_cuda_agree_on_bit");
  }
}

}  // namespace metalloid::compiler::cuda
