#pragma once

#include "compiler/cpu/vector/stage.h"

namespace metalloid::compiler::cpu {

/// Writes the code for runs. One whose address has a pattern takes one scalar
/// test, that the pattern holds and that all of it is within the guard's
/// bounds. If that fails, the same loads or stores are pointed at the stage.
class AccessWriter {
 public:
  AccessWriter(LaneBuilder& builder, Forms& forms, Staging& staging,
               const Schedule& schedule, const Arguments& arguments)
      : builder_(builder),
        forms_(forms),
        staging_(staging),
        schedule_(schedule),
        arguments_(arguments),
        transposer_(builder) {}

  void write(const Run& run, const Mask& mask);

 private:
  Image image_of(const Run& run, const Mask& mask);
  Value* count_starts(Value* size, Value* span);
  Value* is_within(const Run& run, const Image& image);
  Value* is_on_one_page(const Run& run, const Image& image);
  Value* fits(const Run& run, const Image& image);

  void write_uniform(const Run& run, const Mask& mask);
  Lanes load_pattern(const Run& run, const Mask& mask);
  Lanes load_staged(const Run& run, const Mask& mask);
  Lanes gather(const Run& run, const Mask& mask);
  Lanes gather_by_index(const Run& run, Lanes& is_inside);
  void store_pattern(const Run& run, const Mask& mask,
                     llvm::ArrayRef<Lanes> fields);
  void store_some(const Run& run, const Mask& mask, const Image& image,
                  llvm::ArrayRef<Lanes> fields);
  void store_staged(const Run& run, const Mask& mask,
                    llvm::ArrayRef<Lanes> fields);

  LaneBuilder& builder_;
  Forms& forms_;
  Staging& staging_;
  const Schedule& schedule_;
  const Arguments& arguments_;
  Transposer transposer_;
  unsigned scattered_stores_ = 0;
};

}  // namespace metalloid::compiler::cpu
