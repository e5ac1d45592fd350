#pragma once

#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Operator.h>

#include <map>
#include <optional>
#include <tuple>
#include <vector>

#include "compiler/entry.h"

namespace metalloid::compiler {

/// Restates a neutral function's integers and addresses as a footprint's terms.
/// It expects loops as Clang emits them, with their tests at the top.
class TermBuilder {
 public:
  using Index = uint16_t;
  using Constants = llvm::DenseMap<const llvm::Value*, uint32_t>;

  /// The branches that lead to a block.
  struct Path {
    std::vector<msl::Condition> conditions;

    /// The block is reached whenever they hold.
    bool is_sufficient = true;
  };

  /// `constants` are the arguments whose memory cannot change, each with its
  /// place among the entry's parameters.
  explicit TermBuilder(llvm::Function& function,
                       Constants constants = Constants());

  const std::vector<msl::Term>& terms() const { return terms_; }
  const llvm::DominatorTree& dominators() const { return dominators_; }
  const llvm::LoopInfo& loops() const { return loops_; }

  /// An integer as `user` sees it; or a pointer's distance in bytes from its
  /// origin, of which it must have just one.
  Index term_of(llvm::Value* value, const llvm::BasicBlock& user,
                unsigned lane = 0);
  Index constant(uint64_t number, unsigned bits = 64);
  Index combine(msl::Term::Kind kind, Index first, Index second);
  const Path& path_to(const llvm::BasicBlock& block);

 private:
  using Kind = msl::Term::Kind;

  /// A loop's counter, in the type in which it is tested.
  struct Counter {
    llvm::PHINode* phi;
    Index term;
  };

  /// 0 for a type that has no terms.
  static unsigned width_of(const llvm::Type& type);

  bool is_full() const;
  Index add(msl::Term term, const llvm::Loop* loop = nullptr);
  Index unknown(unsigned bits, const llvm::BasicBlock* block);
  Index resize(Index term, unsigned bits, bool is_signed);
  Index choose(Index condition, Index if_true, Index if_false);
  std::optional<Index> truth_in(Index term);
  Index compare(llvm::CmpInst::Predicate predicate, Index a, Index b);
  bool is_visible(Index term, const llvm::BasicBlock& user) const;

  std::optional<Index> build(llvm::Value& value, unsigned lane,
                             const llvm::BasicBlock& block);
  std::optional<Index> build_address(llvm::GEPOperator& address,
                                     const llvm::BasicBlock& block);
  std::optional<Index> build_call(llvm::CallInst& call, unsigned lane);
  std::optional<Index> build_load(llvm::LoadInst& load, unsigned lane);
  std::optional<Index> build_phi(llvm::PHINode& phi, unsigned lane);
  std::optional<Index> build_lane(llvm::Instruction& mover, unsigned lane);
  std::optional<Index> step_of(llvm::PHINode& phi, const llvm::Loop& loop);
  std::optional<Counter> counter_of(const llvm::Loop& loop);
  std::optional<Counter> find_counter(const llvm::Loop& loop);
  void extend(Path& path, const llvm::BasicBlock& from,
              const llvm::BasicBlock& to);

  llvm::DominatorTree dominators_;
  llvm::PostDominatorTree post_dominators_;
  llvm::LoopInfo loops_;
  Constants constants_;
  std::vector<msl::Term> terms_;

  /// For each term, the innermost loop in which it changes, and the length of
  /// the longest chain of operands below it.
  std::vector<const llvm::Loop*> loop_of_;
  std::vector<unsigned> height_;
  std::map<std::tuple<Kind, uint8_t, Index, Index, Index, uint64_t,
                      const llvm::Loop*>,
           Index>
      known_;
  llvm::DenseMap<std::pair<const llvm::Value*, unsigned>, Index> built_;
  llvm::DenseMap<const llvm::Loop*, std::optional<Counter>> counters_;
  std::map<const llvm::BasicBlock*, Path> paths_;
  unsigned depth_ = 0;
};

/// The kernel's argument for each of its entry's parameters; null for a
/// built-in.
std::vector<llvm::Argument*> arguments_of(const msl::Entry& entry,
                                          llvm::Function& kernel,
                                          unsigned first = 0);

/// The `constants` of a TermBuilder for the kernel.
TermBuilder::Constants unchanging_arguments(const msl::Entry& entry,
                                            llvm::Function& kernel);

}  // namespace metalloid::compiler
