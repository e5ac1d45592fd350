#pragma once

#include <array>
#include <map>

#include "compiler/cpu/vector/lane_builder.h"
#include "compiler/cpu/vector/runs.h"

namespace metalloid::compiler::cpu {

/// Where a lane's run is: at `base + pitch * row + offset`.
struct Spot {
  int64_t row = 0;
  int64_t offset = 0;
  bool is_active = true;

  bool is_at(const Spot& other, int64_t further = 0) const {
    return row == other.row && offset == other.offset + further;
  }
};

using Spots = llvm::SmallVector<Spot, 32>;

/// Memory that holds the runs of all lanes, in a pattern that is known. All of
/// a row can be read, from its first run to its last.
struct Image {
  Value* base;
  Value* pitch;
  Spots spots;
};

/// Moves runs between images and lanes, by whole registers and transpositions.
class Transposer {
 public:
  explicit Transposer(LaneBuilder& builder) : builder_(builder) {}

  /// The lanes of each field, one after the other.
  Lanes load(const Image& image, const Run& run);
  void store(const Image& image, const Run& run, llvm::ArrayRef<Lanes> fields);

 private:
  using Registers = llvm::SmallVector<Value*, 4>;

  /// The word that a narrow field was taken from, and its place there.
  struct Origin {
    Value* word;
    int64_t offset;
  };

  struct Load {
    Image image;
    Run run;
    Lanes values;
    Instruction* last;
  };

  void begin(const Image& image, const Run& run);
  void end();
  Value* address(const Spot& spot, int64_t offset);
  Type* words(int64_t unit_bytes, size_t count);

  Value* load_windows(llvm::ArrayRef<Spot> spots, int64_t offset, int64_t unit);
  Value* load_units(llvm::ArrayRef<Spot> spots, int64_t offset, int64_t unit);
  Registers load_words(llvm::ArrayRef<Spot> spots, int64_t offset,
                       unsigned count);
  Registers load_part(llvm::ArrayRef<Spot> spots);

  void store_units(Value* units, llvm::ArrayRef<Spot> spots, int64_t offset,
                   int64_t unit);
  void store_words(const Registers& columns, llvm::ArrayRef<Spot> spots,
                   int64_t offset);
  Value* pack(llvm::ArrayRef<Run::Field> fields, llvm::ArrayRef<Value*> values);
  void store_part(llvm::ArrayRef<Spot> spots, const Registers& values);

  bool copy(const Image& image, const Run& run, llvm::ArrayRef<Lanes> fields);

  Value* shuffle_blocks(Value* a, Value* b, std::array<int, 4> block);
  Registers untransposed(const Registers& columns, int& steps_left);
  Registers transpose(const Registers& registers, bool is_load);

  LaneBuilder& builder_;
  const Image* image_ = nullptr;
  const Run* run_ = nullptr;
  std::map<int64_t, Value*> rows_;

  /// So that what is only copied is not taken apart.
  std::map<Registers, Registers> untransposed_;
  llvm::DenseMap<Value*, Origin> origins_;
  std::map<Value*, Load> loads_;
};

}  // namespace metalloid::compiler::cpu
