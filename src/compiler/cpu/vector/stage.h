#pragma once

#include "compiler/cpu/vector/forms.h"
#include "compiler/cpu/vector/images.h"

namespace metalloid::compiler::cpu {

/// The slow way of a run, which is right for any addresses and any mask. Each
/// active lane's bytes are tested against their guards, and moved between
/// memory and a stage, which vector code then takes for memory. The code that
/// does it is in prelude/cpu/runs.cpp.
class Staging {
 public:
  Staging(LaneBuilder& builder, Forms& forms);

  /// An image on the stage with these spots, unless they are too far apart.
  std::optional<Image> mirror(const Spots& spots, const Run& run);

  /// One in which each lane has room of its own.
  Image packed(const Run& run);

  /// Fills an image on the stage, or empties it.
  void move(const Run& run, const Image& image, Value* lanes);
  void report_fault(Value* lane, llvm::ArrayRef<Value*> arguments);

  /// Makes the stage a threadgroup variable of the size that it needs.
  void finish();

  /// The first lane's index in its group.
  Value* first_thread() const { return first_thread_; }

 private:
  struct Terms;

  Value* bytes();
  Value* field(size_t offset);
  Value* index_term(const Run::Index& index, Value* narrow);
  Terms find_terms(const Run& run);
  void add_index(const Run& run, Terms& terms);
  llvm::Function* mover(bool is_write, uint32_t terms, int64_t bytes);

  LaneBuilder& builder_;
  Forms& forms_;
  Value* team_;
  Value* first_thread_;
  llvm::GlobalVariable* stage_ = nullptr;
  int64_t bytes_ = 0;
};

}  // namespace metalloid::compiler::cpu
