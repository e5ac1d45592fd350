#pragma once

#include <llvm/IR/IRBuilder.h>

#include <vector>

#include "compiler/passes/guards/guards.h"

namespace metalloid::compiler {

/// Emits the bounds of the pointers in one function.
///
/// Where a pointer's origin is hidden, as when it has been through memory, its
/// object is looked up in a scope: a list of the objects that it can be from,
/// which each call of a function has. See prelude/guards/runtime.cpp.
class BoundsBuilder {
 public:
  /// `parameters` are the kernel's arguments by their place in the entry. For
  /// another function they are empty, and `outer` is its caller's scope.
  BoundsBuilder(llvm::Function& function,
                std::vector<llvm::Argument*> parameters = {},
                llvm::Value* outer = nullptr)
      : function_(function),
        parameters_(std::move(parameters)),
        outer_(outer) {}

  bool is_hidden(const llvm::Value& origin) const;

  /// The origin's place among the entry's parameters, if it is one.
  std::optional<size_t> parameter_of(const llvm::Value& origin) const;

  /// Makes the scope, of these objects. It comes before any lookup.
  void open_scope(llvm::ArrayRef<llvm::Value*> objects,
                  bool moves_hidden_pointers);
  llvm::Value* scope() const { return scope_; }

  /// Where the functions that the kernel calls leave their __rt::Faults.
  llvm::Value* deferred_faults() const { return faults_; }

  Guard guard_for(const MemoryAccess& access, const Origins& origins);

 private:
  /// The start, the size, and the object's half of a site.
  using Bounds = std::array<llvm::Value*, 3>;

  Bounds bounds_of(llvm::Value* pointer);
  Bounds bounds_of_object(llvm::Value& object);
  Bounds merge(llvm::PHINode& phi);
  Bounds look_up(llvm::IRBuilder<>& builder, llvm::Value* origin,
                 llvm::Value* address, llvm::Value* bytes);

  llvm::Function& function_;
  std::vector<llvm::Argument*> parameters_;
  llvm::Value* outer_;
  llvm::Value* scope_ = nullptr;
  llvm::Value* faults_ = nullptr;

  /// The first instruction after the scope is filled in.
  llvm::Instruction* scope_end_ = nullptr;
  llvm::DenseMap<llvm::Value*, Bounds> known_;
};

/// Gives each function but the kernel a last parameter for its caller's scope.
/// Calls pass poison for now.
void add_scope_parameters(llvm::Function& kernel);

/// Whether a pointer whose origin is hidden is lost again at an offset.
bool moves_hidden_pointers(llvm::Function& kernel);

/// Whether it calls one of the module's own functions.
bool takes_scope(const llvm::CallInst& call);

}  // namespace metalloid::compiler
